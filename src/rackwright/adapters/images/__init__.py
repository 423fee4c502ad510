"""Container images: the vendors' that a site pulls, and ours, built with no Docker engine."""
