"""Flows to per-step summaries, and summaries to one host graph per window."""
