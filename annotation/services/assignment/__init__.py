"""Leases and submits HITs. This hot path uses raw SQL, because building an ORM query costs more than running it."""
