"""Branching on the directions of hinges."""
