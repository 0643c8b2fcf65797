"""Internal: the state of one solve, which every method reports to."""
