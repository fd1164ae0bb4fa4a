"""File format readers and writers. This package does not import Django."""
