"""The version of each rule that computes a label or a number.

A release records the versions that made it, and `crowdgold verify` recomputes it with those. To change what a rule
computes, raise its number in CURRENT_RULE_VERSIONS and keep every earlier version computable. Rewording needs neither.
"""

from typing import NamedTuple


class RuleVersions(NamedTuple):
    """The field names are keys in `release.json`. A rule that a release does not list has version 1."""

    grading: int = 1  # the credit that an answer earns against gold
    trust: int = 1  # a worker's trust, weight and taint
    outcome: int = 1  # an item's label, from its judgments, gold and adjudication
    metrics: int = 1  # agreement and every other metric
    splits: int = 1  # the train, dev and test parts


CURRENT_RULE_VERSIONS = RuleVersions(grading=2, trust=2, outcome=2)
