"""Alerts, dashboards and Prometheus' targets, and the two services that run on nodes."""
