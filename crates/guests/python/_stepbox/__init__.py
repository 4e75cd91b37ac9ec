"""The runtime of Python steps."""
