"""The exact searches behind `auto`, and the scheduler that shares threads among them."""
