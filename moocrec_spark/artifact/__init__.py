"""The model folder: its format, its migrations, and whether a stored model suits a log."""
