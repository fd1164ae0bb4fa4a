"""Policies that decide how many judgments an item gets and how much gold a worker sees."""
