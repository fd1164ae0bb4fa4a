"""Adjudication: a lead decides the items on which the workers disagree."""
