"""The message codec and the ZMTP reader, on seeded random input."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from super_link import Pixels, zmtp
from super_link.errors import MalformedError, VersionError
from super_link.messages import MAX_HEADER_BYTES, PROTOCOL, SAMPLE_BYTES, Message, decode, encode

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@st.composite
def blocks(draw):
    width, height, channels = (draw(st.integers(1, 4)) for _ in range(3))
    sample = draw(st.sampled_from(sorted(SAMPLE_BYTES)))
    size = width * height * channels * SAMPLE_BYTES[sample]
    return Pixels(width, height, channels, sample, draw(st.binary(min_size=size, max_size=size)))


def header(**fields):
    return json.dumps({"protocol": PROTOCOL, "kind": "blend", **fields}).encode()


@seeded
@given(st.text(max_size=8), st.dictionaries(st.text(max_size=4), values, max_size=3), st.lists(blocks(), max_size=3))
def test_a_message_survives_the_trip(kind, fields, pixels):
    message = Message(kind, fields, tuple(pixels))
    assert decode(encode(message)) == message


@seeded
@given(
    st.binary(max_size=40)
    | values.map(lambda value: json.dumps(value).encode())
    | st.builds(header, pixels=values, fields=values),
    st.lists(st.binary(max_size=8), max_size=2),
)
def test_any_frames_give_a_whole_message_or_a_refusal(first, rest):
    try:
        message = decode([first, *rest])
    except MalformedError:
        return
    assert [block.data for block in message.pixels] == rest


@pytest.mark.parametrize(
    "frames",
    [
        [],
        [b"[" * MAX_HEADER_BYTES],
        [header(padding="x" * MAX_HEADER_BYTES)],
        [header(), b"a frame without a shape"],
        [header(pixels=[[1, 1, 1, "u8"]])],
        [header(pixels=[[2, 1, 1, "u16"]]), b"abc"],
        [header(pixels=[[-1, -1, 1, "u8"]]), b"a"],
        [header(pixels=[[1.0, 1, 1, "u8"]]), b"a"],
        [header(pixels=[[1, 1, 5, "u8"]]), b"abcde"],
        [header(pixels=[[1, 1, 1, "object"]]), b"a"],
    ],
    ids=range(10),
)
def test_malformed_frames_are_refused(frames):
    with pytest.raises(MalformedError):
        decode(frames)


def test_only_quit_is_understood_across_versions():
    with pytest.raises(VersionError, match="install-plugin"):
        decode([header(protocol=PROTOCOL + 1)])
    assert decode([header(protocol=PROTOCOL + 1, kind="quit")]).kind == "quit"


def test_pixels_stay_out_of_logs():
    assert "secret" not in repr(Message("analyse", {}, (Pixels(6, 1, 1, "u8", b"secret"),)))


def test_frame_headers_match_the_specification():
    assert zmtp.frame_header(zmtp.MORE, 255) == b"\x01\xff"
    assert zmtp.frame_header(0, 256) == b"\x02\0\0\0\0\0\0\x01\0"


bodies = st.lists(st.sampled_from([0, 1, 255, 256, 700]).map(bytes) | st.binary(max_size=9), min_size=1, max_size=4)


def on_the_wire(frames):
    flags = [zmtp.MORE] * (len(frames) - 1) + [0]
    return b"".join(zmtp.frame_header(flag, len(frame)) + frame for flag, frame in zip(flags, frames, strict=True))


@seeded
@given(bodies, bodies)
def test_the_reader_splits_messages_and_skips_commands(first, second):
    stream = io.BytesIO(on_the_wire(first) + b"\x04\x07\x04PING\0\0" + on_the_wire(second))
    assert [zmtp.read_message(stream), zmtp.read_message(stream)] == [first, second]


@seeded
@given(bodies, st.data())
def test_a_message_cut_short_is_a_broken_connection(frames, data):
    wire = on_the_wire(frames)
    with pytest.raises(ConnectionError):
        zmtp.read_message(io.BytesIO(wire[: data.draw(st.integers(0, len(wire) - 1))]))


@seeded
@given(st.binary(max_size=64))
def test_noise_gives_frames_from_within_it_or_a_broken_connection(noise):
    try:
        frames = zmtp.read_message(io.BytesIO(noise))
    except ConnectionError:
        return
    assert all(frame in noise for frame in frames)
