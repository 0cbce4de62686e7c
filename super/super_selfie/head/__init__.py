"""The default engine: a morphable head, fitted to the landmarks and the outline."""
