"""Signals to tail probabilities, changepoints and incidents."""
