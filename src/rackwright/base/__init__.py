"""Errors, paths, files and the cache. The bootstrap imports these, so they use only the standard library."""
