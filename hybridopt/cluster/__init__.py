"""Internal: sending parts of one proof to the workers of a Dask cluster."""
