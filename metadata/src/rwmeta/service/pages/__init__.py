"""Read-only pages under /ui/. They have no script, and all their links are relative."""
