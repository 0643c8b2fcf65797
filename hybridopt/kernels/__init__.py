"""Internal: compiled inner loops. Python owns each search; a kernel runs one slice of it."""
