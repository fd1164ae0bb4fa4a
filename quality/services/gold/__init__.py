"""Gold review: finds suspect gold, previews and applies changes, audits the pool and adds to it."""
