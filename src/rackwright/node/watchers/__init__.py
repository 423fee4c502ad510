"""Monitoring's two services: one writes a node's metrics, and one cordons nodes that have a GPU fault."""
