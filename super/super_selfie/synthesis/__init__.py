"""Once an edit: targets, the warp, and compositing."""
