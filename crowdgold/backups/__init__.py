"""Backups that either database can read: a ZIP file of every table's rows, the files and the secret key."""
