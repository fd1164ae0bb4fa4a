"""Authentication and authorization: users, roles, API tokens and the audit log."""
