"""This app's steps in a worker's erasure. The `annotation` app discovers these modules by package name."""
