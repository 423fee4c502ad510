"""Storage Scale: each module reads a cluster with its own commands, and lists those that would change it."""
