"""Branching on the gate of a PWA problem."""
