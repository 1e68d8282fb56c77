"""Bytes to batches of flows."""
