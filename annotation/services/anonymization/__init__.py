"""Removes an erased worker's identity from the database, from stored files and from copies of both."""
