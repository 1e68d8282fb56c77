"""The one engine, and the replay, daemon and cluster that drive it."""
