"""Imports annotations that were made in another tool."""
