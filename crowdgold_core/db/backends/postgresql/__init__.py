"""The PostgreSQL backend, with planner settings for Crowdgold's queries."""
