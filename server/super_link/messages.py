"""Messages and their frames: one JSON header, then one frame of raw samples for each block of pixels."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .errors import MalformedError, VersionError

PROTOCOL = 1
MAX_HEADER_BYTES = 1 << 16
MAX_FRAME_BYTES = 4_000_000_000  # the largest photo, as float RGBA
SAMPLE_BYTES = {"u8": 1, "u16": 2, "float": 4}

Frame = bytes | memoryview


@dataclass(frozen=True)
class Pixels:
    """Rows from the top, channels interleaved, no padding, in the machine's byte order.

    channels: grey, grey + alpha, RGB or RGBA. sample: a key of SAMPLE_BYTES.
    """

    width: int
    height: int
    channels: int
    sample: str
    data: Frame = field(repr=False)  # keeps photos out of logs

    def __post_init__(self) -> None:
        sizes = (self.width, self.height, self.channels)
        if not all(type(size) is int and size > 0 for size in sizes) or self.channels > 4:
            raise MalformedError("Pixels need a positive whole width and height, and 1 to 4 channels.")
        if self.sample not in SAMPLE_BYTES:
            raise MalformedError(f"A sample must be one of {', '.join(SAMPLE_BYTES)}.")
        expected = self.width * self.height * self.channels * SAMPLE_BYTES[self.sample]
        if len(self.data) != expected:
            raise MalformedError(f"These pixels need {expected} bytes, not {len(self.data)}.")


@dataclass(frozen=True)
class Message:
    """A request or a reply. following: what the server sends after this reply, for the client to read one by one."""

    kind: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    pixels: tuple[Pixels, ...] = ()
    following: tuple["Message", ...] = ()


def encode(message: Message) -> list[Frame]:
    shapes = [[block.width, block.height, block.channels, block.sample] for block in message.pixels]
    header = {"protocol": PROTOCOL, "kind": message.kind, "fields": message.fields, "pixels": shapes}
    return [json.dumps(header).encode(), *(block.data for block in message.pixels)]


def decode(frames: Sequence[Frame]) -> Message:
    if not frames or len(frames[0]) > MAX_HEADER_BYTES:
        raise MalformedError(f"A message must start with a header of at most {MAX_HEADER_BYTES} bytes.")
    try:
        header = json.loads(bytes(frames[0]))
        protocol, kind = header["protocol"], header["kind"]
        # `quit` means the same in every version: that is how a newer plug-in replaces an older server.
        if protocol != PROTOCOL and kind != "quit":
            raise VersionError(
                "The plug-in and the server are from different releases; run `super-selfie install-plugin`."
            )
        shapes = zip(header.get("pixels", ()), frames[1:], strict=True)
        pixels = tuple(Pixels(width, height, count, sample, data) for (width, height, count, sample), data in shapes)
        return Message(str(kind), dict(header.get("fields", {})), pixels)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise MalformedError("The header must be JSON with `protocol`, `kind` and one shape per frame.") from error
