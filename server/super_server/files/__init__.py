"""Picture files to upright pixels, and pixels back to the bytes of a file."""

import lazy_loader

# Names load on first use (see __init__.pyi), so that checking the outputs' names need not wait for the codecs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
