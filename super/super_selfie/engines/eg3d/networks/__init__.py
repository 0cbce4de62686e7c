"""The published networks, rebuilt from their checkpoints."""
