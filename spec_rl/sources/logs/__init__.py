"""The `[log]` section: episodes written inline or read from tables, both assembled by `steps`."""
