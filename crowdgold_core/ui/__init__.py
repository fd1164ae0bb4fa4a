"""Shared page components: template filters, charts and pagination."""
