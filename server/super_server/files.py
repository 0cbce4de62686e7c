"""Picture files to upright pixels, and pixels back to the bytes of a file."""

from .files_decoding import PhotoFile, read_mask, read_photo
from .files_encoding import encode, losses

__all__ = ["PhotoFile", "encode", "losses", "read_mask", "read_photo"]
