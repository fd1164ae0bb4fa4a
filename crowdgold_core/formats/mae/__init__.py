"""The files of the desktop tool MAE: a task definition, and an XML file for each text and annotator."""
