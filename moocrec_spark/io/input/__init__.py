"""Files and DataFrames to checked tables. `read.py` is the way in."""
