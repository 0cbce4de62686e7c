"""The ways of recovering a head, behind the one contract in `base`."""
