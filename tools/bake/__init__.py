"""Makes the data files that the library ships. Run `python -m tools.bake` with the `anny` package installed."""
