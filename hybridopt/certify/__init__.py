"""The search that writes certificates. It asks the checker's own rules when a leaf holds."""
