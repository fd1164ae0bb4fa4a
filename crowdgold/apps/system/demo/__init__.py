"""A small demo study. Its texts were written for it, and its labels are model-labelled."""
