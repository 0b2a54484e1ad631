"""Each feature beside its peer. Run them with `python -m benchmarks`."""
