"""Internal: from a problem to working coordinates, and from labels back to a fit."""
