"""The files of brat: annotation.conf, and a .txt with an .ann for each text."""
