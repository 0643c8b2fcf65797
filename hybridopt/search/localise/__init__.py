"""Proving a switching fit with a region around it, and blocks of rows for the rest."""
