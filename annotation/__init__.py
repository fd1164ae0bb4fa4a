"""Assigns and records annotation work: projects, workers, gold, HITs, judgments and pay."""
