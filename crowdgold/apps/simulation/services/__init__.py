"""Simulated workers, which call the same service functions as human workers."""
