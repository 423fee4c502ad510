"""Models and servers that the benchmarks share with the tests."""
