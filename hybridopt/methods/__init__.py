"""Internal: one algorithm a file. The file name is the name that `solve` takes."""
