"""Computes a project's metrics from a stream of its items, for dashboards, reports and release verification."""
