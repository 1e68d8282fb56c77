"""Graphs and flows with a known truth."""
