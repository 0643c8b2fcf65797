"""Internal: one MIP solver a file. The file name is the part of a method after the colon."""
