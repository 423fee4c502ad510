"""What slurmd runs on a node: before it starts, and around each job and task."""
