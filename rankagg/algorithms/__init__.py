"""The five algorithms of Rajkumar and Agarwal (2014) and some baselines. A file has one algorithm and its record."""
