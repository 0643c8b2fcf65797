"""Internal: the public functions, which `hybridopt` exports."""
