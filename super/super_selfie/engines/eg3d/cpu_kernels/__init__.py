"""Quicker forms of the heaviest layers, for a computer without a GPU."""
