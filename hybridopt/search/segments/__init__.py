"""Shortest paths over the sorted rows, for a PWA gate of one column."""
