"""Settings that people write in YAML: reading, checking and pointing to faults."""
