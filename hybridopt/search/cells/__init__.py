"""Branching on the modes' coefficients, in cells that reach infinity."""
