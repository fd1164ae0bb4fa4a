"""Worker pay: the ledger, platform charges and payout files."""
