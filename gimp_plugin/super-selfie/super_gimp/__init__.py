"""The GIMP 3 plug-in. It runs on GIMP's own Python, so it uses the standard library, gi and super_link only."""
