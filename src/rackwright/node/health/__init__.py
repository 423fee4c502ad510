"""What the probe ``signs`` reads on a node. All of it is read-only."""
