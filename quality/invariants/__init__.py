"""The invariants of a study that `crowdgold check` verifies from stored rows, a module each."""
