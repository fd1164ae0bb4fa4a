"""Immutable text: documents, sentences and clauses."""
