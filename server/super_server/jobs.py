"""What the server does for each kind of request: check its fields, then call the library."""

import hashlib
from dataclasses import asdict
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

import super_selfie
from super_link.connection import Progress
from super_link.errors import MalformedError
from super_link.messages import Message
from super_selfie.core.photo import MAX_SIDE_PX, Box, Photo
from super_selfie.core.results import Rendering
from super_selfie.edit import Edit

from . import compiling
from .arrays import to_array, to_pixels
from .patches import checksums, patches
from .recent import Kept, Recent

Length = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE_PX)]
Offset = Annotated[int, msgspec.Meta(ge=0, le=MAX_SIDE_PX)]
Rectangle = tuple[Offset, Offset, Length, Length]
Positive = Annotated[int, msgspec.Meta(ge=1)]


class Fields(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt field is refused, not ignored."""


class PhotoFields(Fields, frozen=True):
    name: str = ""
    focal_mm: Annotated[float, msgspec.Meta(gt=0)] | None = None
    linear: bool = False
    recorded_size: tuple[Positive, Positive] | None = None


class AnalyseFields(Fields, frozen=True):
    photos: Annotated[tuple[PhotoFields, ...], msgspec.Meta(min_length=1)]
    face: int | Literal["all"] | Rectangle | None = None
    faces: frozenset[int] | None = None
    keep_still: bool = False
    from_cm: float | None = None
    engine: Literal["head", "eg3d"] = "head"
    steps: int = 200


class RenderFields(Fields, frozen=True):
    id: str
    edit: dict[str, Any]


class PreviewFields(RenderFields, frozen=True):
    longest_px: Length
    view: Rectangle | None = None


class Jobs:
    """Holds the recent analyses. Several threads call `handle` at once."""

    def __init__(self) -> None:
        self._recent = Recent()
        self._handlers = {
            "analyse": self._analyse,
            "preview": self._preview,
            "render": self._render,
            "render-patches": self._render_patches,
            "blend": _blend,
            "warm-up": _warm_up,
        }

    def handle(self, request: Message, progress: Progress) -> Message:
        if request.kind not in self._handlers:
            raise MalformedError(f"A job must be one of {', '.join(self._handlers)}.")
        with compiling.as_stage(progress) as report:
            return self._handlers[request.kind](request, report)

    def _analyse(self, request: Message, progress: Progress) -> Message:
        fields = _parse(request.fields, AnalyseFields)
        if len(fields.photos) + fields.keep_still != len(request.pixels):
            raise MalformedError("An analysis needs one block of pixels for each of its photos, and for `keep_still`.")
        if fields.face is not None and fields.faces is not None:
            raise MalformedError("An analysis takes either `face` or `faces`.")
        face = Box(*fields.face) if isinstance(fields.face, tuple) else fields.face
        still = request.pixels[-1] if fields.keep_still else None
        if still and (still.channels, still.sample) != (1, "u8"):
            raise MalformedError("The block for `keep_still` must be 8-bit grey.")
        options = fields, still and (still.width, hashlib.sha1(still.data).digest())
        photos = tuple(
            self._recent.recognise(Photo(to_array(pixels), each.focal_mm, each.linear, each.recorded_size))
            for each, pixels in zip(fields.photos, request.pixels, strict=False)
        )
        kept = self._recent.find(photos, options)
        if not kept:
            self._recent.make_room(photos)
            portrait = super_selfie.analyse(
                photos[0],
                face=face if fields.faces is None else fields.faces,
                keep_still=to_array(still)[..., 0] if still else None,
                from_cm=fields.from_cm,
                references=_by_name(fields.photos[1:], photos[1:]),
                engine=fields.engine,
                steps=fields.steps,
                progress=progress,
            )
            kept = Kept(photos, options, portrait)
            self._recent.add(kept)
        portrait = kept.portrait
        found = {"faces": [asdict(face) for face in portrait.faces], "chosen": portrait.chosen}
        return Message("done", {"id": kept.id, **found, "engine": portrait.engine, "notes": portrait.notes})

    def _preview(self, request: Message, progress: Progress) -> Message:
        fields = _parse(request.fields, PreviewFields)
        edit, portrait = _edit(fields), self._recent.get(fields.id).portrait
        photo = portrait.photo
        view = Box(*fields.view or (0, 0, photo.width, photo.height))
        if view.x + view.width > photo.width or view.y + view.height > photo.height:
            raise MalformedError("The view must lie inside the photo.")
        scale = min(1.0, fields.longest_px / max(view.width, view.height))
        longest_px = round(scale * max(photo.width, photo.height))
        rendering = super_selfie.render(portrait, edit, longest_px=longest_px, progress=progress)
        x, y, width, height = (length * scale for length in view)
        shown = Box(int(x), int(y), max(1, round(width)), max(1, round(height))).slices
        pixels = to_pixels(rendering.picture[shown]), to_pixels(rendering.mask[shown])
        return Message("done", {"notes": rendering.notes}, pixels)

    def _rendering(self, request: Message, progress: Progress) -> Rendering:
        fields = _parse(request.fields, RenderFields)
        edit, portrait = _edit(fields), self._recent.get(fields.id).portrait
        return super_selfie.render(portrait, edit, parts=True, progress=progress)

    def _render(self, request: Message, progress: Progress) -> Message:
        rendering = self._rendering(request, progress)
        reply = {"focal_mm": rendering.focal_mm, "notes": rendering.notes}
        if not (parts := rendering.parts):
            return Message("done", {**reply, "box": None})
        blocks = rendering.picture[parts.box.slices], rendering.mask[parts.box.slices], parts.warp, parts.fill
        return Message("done", {**reply, "box": parts.box}, tuple(map(to_pixels, blocks)))

    def _render_patches(self, request: Message, progress: Progress) -> Message:
        rendering = self._rendering(request, progress)
        reply = {"focal_mm": rendering.focal_mm, "notes": rendering.notes}
        if not (parts := rendering.parts):
            return Message("done", {**reply, "box": None, "patches": 0, "checksums": {}})
        following = tuple(patches(rendering.picture, rendering.mask, parts))
        sent = {"box": parts.box, "patches": len(following), "checksums": checksums(rendering.picture, parts)}
        return Message("done", {**reply, **sent}, following=following)


def _blend(request: Message, progress: Progress) -> Message:
    progress(0.0, "Blending")
    match [to_array(pixels) for pixels in request.pixels]:
        case [warp, fill, mask] if (
            (warp.shape, warp.dtype) == (fill.shape, fill.dtype)
            and mask.shape == (*warp.shape[:2], 1)
            and mask.dtype == np.uint8
        ):
            return Message("done", {}, (to_pixels(super_selfie.blend(warp, fill, mask[..., 0])),))
    raise MalformedError("A blend needs a warp and a fill of one size and format, and an 8-bit grey mask of that size.")


def _warm_up(request: Message, progress: Progress) -> Message:
    super_selfie.warm_up()
    return Message("done")


def _parse[T](fields: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise MalformedError(f"The request is not valid: {error}.") from error


def _edit(fields: RenderFields) -> Edit:
    if unknown := fields.edit.keys() - asdict(Edit()).keys():
        raise MalformedError(f"An edit has no {min(unknown)}.")
    return _parse(fields.edit, Edit)


def _by_name(described: tuple[PhotoFields, ...], photos: tuple[Photo, ...]) -> dict[str, Photo]:
    """Two open images may well have one name."""
    named: dict[str, Photo] = {}
    for number, (each, photo) in enumerate(zip(described, photos, strict=True), 1):
        named[f"{each.name} ({number})" if each.name in named else each.name] = photo
    return named
