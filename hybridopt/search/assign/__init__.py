"""Branching on the rows' labels, under squared loss."""
