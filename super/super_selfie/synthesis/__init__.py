"""Once an edit: targets, the warp, the gaze, compositing and blending."""
