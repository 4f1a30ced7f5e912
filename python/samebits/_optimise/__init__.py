"""The optimiser, for the caller's own functions."""
