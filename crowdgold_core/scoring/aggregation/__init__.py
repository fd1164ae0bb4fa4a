"""Aggregation methods, which compute labels from judgments."""

METHODS = ("acc2", "majority", "trust", "model")
