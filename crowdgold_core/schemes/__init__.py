"""Annotation schemes and the answer data structure. This package does not import Django."""
