"""Runs a network fast: reduced precision where it is safe, threads on a CPU, graphs on a GPU."""
