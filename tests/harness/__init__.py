"""Fuzzers and real service processes. The tests run them small, and each runs at full size with python -m."""
