"""Document mode: invited annotators annotate whole documents in order, without leases, and can revise their answers."""
