"""Commands that measure quality and speed; see docs/benchmarks.md. They are not part of the wheel."""
