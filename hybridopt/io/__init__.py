"""Internal: reading tables."""
