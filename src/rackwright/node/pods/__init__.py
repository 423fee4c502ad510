"""What runs on every node to keep the teams' pods apart. It needs only the standard library."""
