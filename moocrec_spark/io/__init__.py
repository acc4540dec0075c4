"""Reading and validating the input tables, one file system wrapper, and publishing an output folder."""
