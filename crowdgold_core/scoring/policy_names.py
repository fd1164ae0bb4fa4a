"""The names of the trust policies, as the database, the API and the commands spell them."""

DEFAULT_POLICY = "default"
PAPER_POLICY = "paper"
ADAPTIVE_POLICY = "adaptive"
POLICIES = (DEFAULT_POLICY, PAPER_POLICY, ADAPTIVE_POLICY)
