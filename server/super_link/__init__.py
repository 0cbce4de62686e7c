"""The way to the SUPER Selfie server. Standard library only, so that GIMP's own Python can load it."""

from .errors import LinkError, UnreachableError
from .messages import Pixels
from .records import Analysis, Face, Patched, Picture, Preview, Result, Subject
from .session import Session

__all__ = [
    "Analysis",
    "Face",
    "LinkError",
    "Patched",
    "Picture",
    "Pixels",
    "Preview",
    "Result",
    "Session",
    "Subject",
    "UnreachableError",
]
