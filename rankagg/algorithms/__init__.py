"""The five algorithms of Rajkumar and Agarwal (2014) and two baselines, one to a file."""
