"""Grading, aggregation and agreement statistics. This package does not import Django."""
