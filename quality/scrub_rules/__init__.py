"""Anonymization rules that the `annotation` app applies after its own, in order of module name."""
