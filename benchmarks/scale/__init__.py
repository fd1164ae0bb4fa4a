"""Times every request and command on small and large installations: `python -m benchmarks.scale`."""
