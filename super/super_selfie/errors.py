"""What the library raises. Every message is one plain sentence that can be shown to a user."""


class SelfieError(Exception):
    """Something about the photo or the request stops the edit."""


class NoFaceError(SelfieError):
    """There is no face to edit, or the chosen one cannot be edited well."""
