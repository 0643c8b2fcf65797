"""Internal: the exact searches, one a folder, and the rules by which `auto` combines them."""
