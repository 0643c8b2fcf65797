"""Internal: the files in which models go to other solvers, and solutions come back."""
