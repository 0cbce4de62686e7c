"""Undistort selfies and turn heads: `analyse` a photo once, then `render` any number of edits."""

import lazy_loader

# Names load on first use (see __init__.pyi), so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
