"""Internal: running several methods against each other."""
