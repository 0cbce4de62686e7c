"""The background plate behind the people."""
