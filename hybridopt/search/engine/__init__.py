"""What the tree searches share: coordinates, the path to a node, and the sharing of threads."""
