"""One request at a time to a running server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .address import Address
from .errors import ERROR_OF_CODE, LinkError, LostError
from .messages import Message, decode, encode
from .zmtp import Dealer

HANDSHAKE_S = 5.0
SILENCE_S = 60.0  # a working server reports ten times a second

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the current stage. Raise from it to cancel the job."""


def silent(share: float, stage: str) -> None:
    """The default for callers who do not watch."""


class Connection:
    """Closing it cancels the job in hand. After any exception it is closed."""

    def __init__(self, address: Address) -> None:
        self.address = address
        try:
            self._dealer = Dealer(address.port, address.secret, HANDSHAKE_S)
        except (OSError, ValueError, OverflowError) as error:  # the last two: an impossible secret or port
            raise LostError(f"The server does not answer ({error}); run `super-selfie doctor`.") from error
        self._dealer.socket.settimeout(SILENCE_S)

    def ask(self, request: Message, progress: Progress = silent) -> Message:
        with self._closing_on_failure():
            self._dealer.send(encode(request))
            while (reply := decode(self._dealer.receive())).kind == "progress":
                progress(reply.fields["share"], reply.fields["stage"])
            if reply.kind == "error":
                raise ERROR_OF_CODE.get(reply.fields["code"], LinkError)(reply.fields["message"])
        return reply

    def next_message(self) -> Message:
        """One of those that a reply has announced."""
        with self._closing_on_failure():
            return decode(self._dealer.receive())

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise LostError(
                    f"The server stopped in the middle of the job ({error}); close other programs if memory is short, "
                    "or run `super-selfie doctor`."
                ) from error
            raise

    def close(self) -> None:
        self._dealer.close()
