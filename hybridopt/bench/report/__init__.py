"""Internal: the report of a study, from its records alone."""
