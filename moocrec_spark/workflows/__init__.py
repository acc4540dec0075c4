"""One module for each thing that moocrec does. Each gives a typed result, to the command line and the API alike."""
