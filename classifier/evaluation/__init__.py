"""Scores on held-out text, compared with the systems of Tafreshi and Diab (2018)."""
