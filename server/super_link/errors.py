"""What the link raises. Every message is one plain sentence that can be shown to a user."""


class LinkError(Exception):
    """The request failed."""


class UnreachableError(LinkError):
    """No server answers, and none could be started."""


class LostError(LinkError):
    """The connection could not be made, or broke."""


class MalformedError(LinkError):
    """A message does not follow the protocol."""


class VersionError(LinkError):
    """The two sides speak different versions of the protocol."""


class UnknownIdError(LinkError):
    """The server does not hold that analysis any more."""


# The `code` of an error reply. Any other code is a plain LinkError.
ERROR_OF_CODE: dict[str, type[LinkError]] = {
    "malformed": MalformedError,
    "version": VersionError,
    "unknown-id": UnknownIdError,
}
