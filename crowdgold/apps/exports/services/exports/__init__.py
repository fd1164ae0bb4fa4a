"""Writes a project's results to files, from one snapshot."""
