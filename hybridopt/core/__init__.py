"""Internal: the data types and the one definition of cost. Needs NumPy alone."""
