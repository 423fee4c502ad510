"""Reads a version without copying it first: as a mounted folder, or through fsspec."""
