"""Judged items as the rows of a gold corpus. Exports and releases both write them from here."""
