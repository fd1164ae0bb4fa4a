"""Stores, deletes and runs trained models for the views, the API and the tasks."""
