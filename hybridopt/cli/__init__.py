"""Internal: the command line. It parses and prints."""
