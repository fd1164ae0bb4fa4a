"""Pilots: named annotators try two schemes on a sample, in rounds, before any money is spent."""
