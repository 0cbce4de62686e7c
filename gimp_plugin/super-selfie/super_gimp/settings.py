"""One run's arguments, and what they ask of the server."""

import uuid
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

from gi.repository import Gimp

from super_link import Analysis, Subject
from super_link.records import Box, Edit

from .arguments import ROTATE
from .buffers import sample_checksum
from .errors import FilterError
from .recipe import STORED, TURN, Link, Recipe, Values, describe_turn, edit_of
from .source import Source, read_reference, read_reference_file, read_still
from .stack import all_drawables, all_layers

SESSION_PARASITE = "super-selfie-session"


def _is_layer_id(word: str) -> bool:
    return word.isdecimal() and len(word) < 10 and bool(Gimp.Item.id_is_layer(int(word)))


def _session_id() -> str:
    """Kept by GIMP until it quits. Its process id would not do: in a sandbox, that is the same at each start."""
    if not Gimp.get_parasite(SESSION_PARASITE):
        Gimp.attach_parasite(Gimp.Parasite.new(SESSION_PARASITE, 0, uuid.uuid4().hex.encode()))
    return bytes(Gimp.get_parasite(SESSION_PARASITE).get_data()).decode()


class Settings:
    """The procedure's config, on one source."""

    def __init__(self, config: Gimp.ProcedureConfig, source: Source) -> None:
        self.config, self.source = config, source
        self.rotates = config.get_procedure().get_name() == ROTATE
        # With GIMP's session, because the next one gives out the layer ids anew.
        self._fingerprint = f"{sample_checksum(source.picture.pixels):x} {_session_id()}"
        self._kept_turn: Values = {}  # of a reopened edit, in the filter that has no arguments for it
        self._handlers: list[int] = []
        # Each is read once: the same object is the same analysis.
        self._read_reference = cache(partial(read_reference, source=source))
        self._read_file = cache(partial(read_reference_file, source=source))
        self._read_still = cache(partial(read_still, source=source))

    def watch(self, changed: Callable[[], None]) -> None:
        self._handlers.append(self.config.connect("notify", lambda *_: changed()))

    def unwatch(self) -> None:
        while self._handlers:
            self.config.disconnect(self._handlers.pop())

    def recall(self, keep_turn: bool) -> None:
        """Take up the last run's settings, as far as they hold for this photo."""
        if self.rotates and not keep_turn and self.config.props.photo != self._fingerprint:
            self.config.set_properties(**TURN)
        if self.source.selection:
            self.choose_faces(set())
        self.forget_stale()

    def forget_stale(self) -> None:
        """Drop what describes another photo, and what has been closed or deleted."""
        values = self.config.props
        if values.photo != self._fingerprint:
            values.photo, values.from_distance, values.keep_still = self._fingerprint, 0.0, ""
            self.choose_faces(set())
            self.references, self.reference_files = [], []
        if (still_open := " ".join(filter(_is_layer_id, values.references.split()))) != values.references:
            values.references = still_open
        if (still_there := list(filter(Path.is_file, self.reference_files))) != self.reference_files:
            self.reference_files = still_there
        if values.keep_still and not self._drawable(values.keep_still):
            values.keep_still = ""

    def restore(self, recipe: Recipe) -> list[str]:
        """Take up an earlier edit's settings. Returns a sentence on each that the dialog does not show."""
        for name, value in {**TURN, **recipe.values}.items():
            if self.config.find_property(name):
                self.config.set_property(name, value)
        if not self.rotates and describe_turn(recipe.values):
            self._kept_turn = {name: recipe.values[name] for name in TURN}
        self.config.props.photo = self._fingerprint
        self.choose_faces(set(recipe.faces))
        found = {link: self._find_reference(link) for link in recipe.references}
        self.references = [layer for layer in found.values() if layer]
        if link := recipe.keep_still:
            drawables = all_drawables(self.source.layer.get_image())
            found[link] = next((each for each in drawables if each.get_tattoo() == link.tattoo), None)
        self.keep_still = link and found[link]
        lost = [link.name for link, item in found.items() if not item]
        lost += [path.name for path in self.reference_files if not path.is_file()]
        self.forget_stale()
        kept = [f"Its turn stays: {describe_turn(self._kept_turn)}."] if self._kept_turn else []
        return [*kept, *(f"It used “{name}”, which was not found." for name in lost)]

    def _find_reference(self, link: Link) -> "Gimp.Layer | None":
        layers = (layer for image in Gimp.get_images() for layer in all_layers(image) if not layer.is_indexed())
        namesakes = (layer for layer in layers if (layer.get_tattoo(), layer.get_name()) == (link.tattoo, link.name))
        return next((layer for layer in namesakes if self._link_to_reference(layer) == link), None)

    def _link_to_reference(self, layer: Gimp.Layer) -> Link:
        return Link.to(layer, self._read_reference(layer).pixels)

    def choose_faces(self, numbers: set[int]) -> None:
        self.config.set_properties(face=0, faces=",".join(map(str, sorted(numbers))))
        if not self.rotates:
            self.config.props.all_faces = False

    @property
    def face(self) -> frozenset[int] | Literal["all"] | Box | None:
        values = self.config.props
        words = (values.faces or "").replace(",", " ").split()
        if words == ["all"] or (not self.rotates and values.all_faces):
            return "all"
        if not all(word.isdecimal() and len(word) < 10 for word in words):
            raise FilterError(f"The faces “{values.faces}” are neither numbers from 1, as in “1,3”, nor “all”.")
        return frozenset(map(int, words or [values.face] * bool(values.face))) or self.source.selection

    @property
    def references(self) -> list[Gimp.Layer]:
        words = (self.config.props.references or "").replace(",", " ").split()
        if wrong := [word for word in words if not _is_layer_id(word)]:
            raise FilterError(f"The reference “{wrong[0]}” is not the ID of a layer in an open image.")
        return [Gimp.Layer.get_by_id(int(word)) for word in dict.fromkeys(words)]

    @references.setter
    def references(self, layers: list[Gimp.Layer]) -> None:
        self.config.props.references = " ".join(str(layer.get_id()) for layer in layers)

    @property
    def reference_files(self) -> list[Path]:
        return [Path(line) for line in (self.config.props.reference_files or "").splitlines() if line]

    @reference_files.setter
    def reference_files(self, paths: list[Path]) -> None:
        self.config.props.reference_files = "\n".join(map(str, dict.fromkeys(paths)))

    @property
    def keep_still(self) -> "Gimp.Drawable | None":
        word = self.config.props.keep_still
        drawable = self._drawable(word) if word else None
        if word and not drawable:
            raise FilterError(f"The keep-still “{word}” is not the ID of a channel or layer of this image.")
        return drawable

    @keep_still.setter
    def keep_still(self, drawable: "Gimp.Drawable | None") -> None:
        self.config.props.keep_still = str(drawable.get_id()) if drawable else ""

    def _drawable(self, word: str) -> "Gimp.Drawable | None":
        return next((each for each in all_drawables(self.source.layer.get_image()) if str(each.get_id()) == word), None)

    def subject(self) -> Subject:
        values = self.config.props
        return Subject(
            self.source.picture,
            (*map(self._read_reference, self.references), *map(self._read_file, self.reference_files)),
            self.face,
            values.from_distance or None,
            values.engine,
            values.steps,
            self._read_still(still) if (still := self.keep_still) else None,
        )

    def edit(self) -> Edit:
        return edit_of(self._values())

    def recipe(self, analysis: Analysis) -> Recipe:
        face, still = self.face, self.keep_still
        return Recipe(
            self._values(),
            () if isinstance(face, tuple) else analysis.chosen,
            face if isinstance(face, tuple) else analysis.faces[analysis.chosen[0] - 1].box,
            Link.to(self.source.layer, self.source.picture.pixels),
            tuple(map(self._link_to_reference, self.references)),
            Link.to(still, self._read_still(still)) if still else None,
        )

    def _values(self) -> Values:
        own = {name: self.config.get_property(name) for name in STORED if self.config.find_property(name)}
        return {"undistort": True, **self._kept_turn, **own}
