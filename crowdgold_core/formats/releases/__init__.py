"""A release is a record of what was asked and answered, and files that are derived from the record alone.

The product writes the record, `derivation` writes the data files, and `documents` the files that have wording.
`verification` derives the data again and compares it, and compares only the labels and numbers of the documents.
"""
