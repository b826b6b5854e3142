"""People's decisions on pairs: their file, their force, and the pairs to put before them."""
