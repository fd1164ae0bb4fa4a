"""One module per command. Each imports its dependencies inside its function, so that `--help` stays fast."""
