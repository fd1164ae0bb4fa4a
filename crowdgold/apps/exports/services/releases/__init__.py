"""Writes the record of a release. The formats package derives all other files of the release from it."""
