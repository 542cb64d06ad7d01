"""The parts of tools/benchmark, and what they share."""
