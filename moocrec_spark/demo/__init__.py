"""Generated input, for the demo, the tests and the benchmarks."""
