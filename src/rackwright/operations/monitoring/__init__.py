"""Alerts, dashboards and Prometheus' targets."""
