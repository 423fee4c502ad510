"""Validation: collects evidence from a cluster, judges it, and reports."""
