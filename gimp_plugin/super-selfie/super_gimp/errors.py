"""What the plug-in raises."""


class FilterError(Exception):
    """Something about the image stops the filter. The message is one plain sentence for the user."""
