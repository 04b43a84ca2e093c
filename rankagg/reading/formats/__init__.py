"""From bytes to tables of text: CSV and the like, JSON, workbooks, Parquet and frames."""
