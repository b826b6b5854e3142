"""People's decisions on pairs of records, and the file that keeps them."""
