"""Branching on which mode holds a row of a bounded-error problem."""
