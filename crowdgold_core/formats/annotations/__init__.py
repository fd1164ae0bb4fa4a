"""Code shared by the readers and writers of other annotation tools' formats."""
