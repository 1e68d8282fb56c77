"""Files and live feeds to batches, each with a position to resume from."""
