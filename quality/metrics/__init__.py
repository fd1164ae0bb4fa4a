"""Computes a project's metrics from its rows, and caches them for the dashboards."""
