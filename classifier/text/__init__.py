"""Feature extraction: n-grams, part-of-speech tags, clauses and the vectors of pretrained encoders."""
