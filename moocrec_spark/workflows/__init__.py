"""One module for each command: read, call the pipeline, check, publish."""
