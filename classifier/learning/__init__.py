"""The learners that make up a model."""
