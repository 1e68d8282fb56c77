"""Results to JSON lines, Prometheus, webhooks and the report."""
