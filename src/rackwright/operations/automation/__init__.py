"""What AWX and Jenkins need: AWX's objects, its workflow, and what a commit changes."""
