"""Internal: one MIP solver a file, named as in a method after the colon, and what they share."""
