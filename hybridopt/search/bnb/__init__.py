"""Branching on a box of coefficients: the thesis's Algorithm 3."""
