"""Reading and checking the input tables, one file system wrapper, and publishing an output folder."""
