"""Internal: the formulations, one a file, each named PROBLEM_FORMULATION."""
