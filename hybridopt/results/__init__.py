"""Internal: a result, its stored form, and the forms in which people read it."""
