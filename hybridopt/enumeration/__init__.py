"""Internal: the polynomial algorithms, which try every labeling that an optimum can have."""
