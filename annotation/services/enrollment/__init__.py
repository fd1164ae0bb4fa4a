"""Worker enrollment: join links, platform ids and personal sign-in links."""
