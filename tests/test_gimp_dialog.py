"""The real dialogs on a virtual screen, worked with the keyboard and the pointer."""

import io
import time

import cv2
import numpy as np
import pytest
from PIL import Image

from gimp_driver import DESKTOP, running_gimp, wait_for

GIMPRC = '(config-version "3.0.4")\n(show-welcome-dialog no)\n(check-updates no)\n'
ROTATE, UNDISTORT = "Rotate Head", "Undistort Selfie"


class User:
    """Keys go to the active window. Places in a dialog are shares of its width and height."""

    def __init__(self, gimp):
        self.gimp = gimp

    def run(self, *command):
        return self.gimp.inside.subprocess.getoutput(" ".join(map(str, command)))

    def keys(self, *keys):
        self.run("xdotool key --delay 300", *keys)

    def window(self, title):
        return self.run(f"xdotool search --onlyvisible --name '{title}'").partition("\n")[0]

    def activate(self, title):
        window = wait_for(lambda: self.window(title), f"a window called {title}")
        self.run("timeout 10 xdotool windowactivate --sync", window)
        return window

    def show(self, pixels):
        """Opens a new image, and returns its layer."""
        layer = self.gimp.photo(pixels)
        layer.get_image().clean_all()
        self.gimp.Gimp.Display.new(layer.get_image())
        self.title = f"-{layer.get_image().get_id()}\\.0 .*GIMP"
        self.activate(self.title)
        return layer

    def in_gimp(self, *keys):
        self.activate(self.title)
        self.keys(*keys)

    def pick(self, key):
        """From Filters > SUPER Selfie, the last item of that menu."""
        self.in_gimp("alt+r", "Up", "Right", key)

    def open(self, title):
        self.pick(title[0].lower())
        self.dialog = self.activate(f"^{title}$")

    def close(self, key):
        self.keys(key)
        wait_for(lambda: not self.window(f"^({ROTATE}|{UNDISTORT})$"), "the dialog to close")

    def screenshot(self):
        path = self.gimp.profile / "screen.png"
        self.run("scrot --overwrite --window", self.dialog, path)
        return np.array(Image.open(io.BytesIO(path.read_bytes())).convert("RGB"))

    def preview(self):
        """The middle of the preview, clear of any text."""
        pixels = self.screenshot()
        return pixels[40 : len(pixels) - 260, 40 : pixels.shape[1] - 380]

    def see_change(self, before):
        def changed():
            return (np.abs(self.preview().astype(int) - before) > 40).mean() > 0.01

        wait_for(changed, "the preview to change")

    def see_colour(self, colour):
        """The columns of the dialog that show it."""
        return wait_for(lambda: np.nonzero((self.screenshot() == colour).all(2))[1].tolist(), f"the colour {colour}")

    def point(self, x, y, *actions):
        self.run("xdotool mousemove --window", self.dialog, x, y, *actions)

    def remembered(self, procedure):
        """The settings of the last run."""
        text = (
            self.gimp.profile / f"plug-in-settings/GimpProcedureConfigRun-plug-in-super-{procedure}.last"
        ).read_text()
        return dict(line.strip("()").split(" ", 1) for line in text.splitlines() if line.startswith("("))


@pytest.fixture(scope="module")
def gimp(tmp_path_factory):
    profile = tmp_path_factory.mktemp("desktop")
    (profile / "gimprc").write_text(GIMPRC)
    with running_gimp(profile, DESKTOP) as driver:
        yield driver


@pytest.fixture
def user(gimp):
    return User(gimp)


def wait_for_layers(gimp, image, count):
    wait_for(lambda: len(gimp.layers(image)) == count, f"{count} layers")
    time.sleep(1)  # until the plug-in has ended, and GIMP's menus know it


def test_slider_preview_ok_repaint_undo_and_repeat(gimp, user, portrait_pixels):
    source = user.show(portrait_pixels)
    image = source.get_image()
    user.open(ROTATE)
    user.keys("alt+v")
    user.see_colour((0, 170, 255))  # the split's line comes with the server's first frame
    user.keys("alt+v")
    before = user.preview()
    user.keys("alt+y", "Page_Up", "Page_Up")
    user.see_change(before)
    user.close("alt+o")
    wait_for_layers(gimp, image, 6)
    assert user.remembered("rotate-head")["yaw"] == "20"
    result, mask, *_ = gimp.edited(image)
    turned = gimp.read(result)
    assert not np.array_equal(turned, portrait_pixels)

    gimp.write(mask, np.full_like(turned, 255))
    user.pick("b")
    wait_for(lambda: not np.array_equal(gimp.read(result), turned), "the re-blend")
    wait_for_layers(gimp, image, 6)
    user.in_gimp("ctrl+z")
    wait_for(lambda: np.array_equal(gimp.read(result), turned), "the re-blend to be undone")
    user.in_gimp("ctrl+z")
    wait_for_layers(gimp, image, 1)
    assert np.array_equal(gimp.read(source), portrait_pixels) and not image.is_dirty()

    user.open(ROTATE)
    user.close("alt+o")  # at once, with what was remembered
    wait_for_layers(gimp, image, 6)
    user.in_gimp("ctrl+z")
    wait_for_layers(gimp, image, 1)
    user.in_gimp("ctrl+f")
    wait_for_layers(gimp, image, 6)
    assert np.array_equal(gimp.read(gimp.edited(image).result), turned)


def test_dragging_turns_the_head_and_cancel_leaves_no_trace(gimp, user, portrait_pixels):
    image = user.show(portrait_pixels).get_image()
    user.open(ROTATE)
    user.keys("alt+f", "alt+v")
    user.see_colour((0, 170, 255))
    user.keys("alt+v")
    before = user.preview()
    user.point(100, 300, "mousedown 1 mousemove_relative 30 0 sleep 0.2 mousemove_relative 40 0 mouseup 1")
    user.see_change(before)
    before = user.preview()
    user.keys("alt+w")
    user.see_change(before)
    user.close("Escape")
    wait_for_layers(gimp, image, 1)
    assert not image.is_dirty()


def test_a_clicked_face_and_a_corrected_distance_belong_to_one_photo(gimp, user, portrait_pixels):
    small = cv2.resize(portrait_pixels, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    pair = np.hstack([portrait_pixels, np.pad(small, ((75, 75), (100, 0), (0, 0)))])
    image = user.show(pair).get_image()
    user.open(UNDISTORT)
    first = user.see_colour((255, 200, 0))  # the outline of the chosen face
    height, width = user.screenshot().shape[:2]
    user.point(round((width - 350) * 0.81), round((height - 200) * 0.42), "click 1")
    wait_for(lambda: min(user.see_colour((255, 200, 0))) > max(first), "the other face to be chosen")
    user.keys("alt+m", "ctrl+a", "4", "0", "alt+d", "ctrl+a", "1", "2", "0", "alt+t", "ctrl+a", "8", "0", "Tab")
    user.close("alt+o")
    wait_for_layers(gimp, image, 6)
    changed = gimp.read(gimp.edited(image).result) != pair
    assert changed[:, 612:].any() and not changed[:, :512].any()
    typed = {"face": "2", "from-distance": "40", "distance": "120", "strength": "80"}
    assert typed.items() <= user.remembered("undistort").items()

    source = user.show(portrait_pixels)
    user.in_gimp("ctrl+f")
    wait_for_layers(gimp, source.get_image(), 6)
    repeated = gimp.read(gimp.edited(source.get_image()).result)
    assert np.array_equal(
        repeated, gimp.read(gimp.run("plug-in-super-undistort", source, distance=120.0, strength=80.0))
    )


def test_a_ticked_layer_becomes_a_reference_and_widens_the_yaw(gimp, user, portrait_pixels):
    reference = user.show(portrait_pixels[:, ::-1])
    image = user.show(portrait_pixels).get_image()
    user.open(ROTATE)
    user.keys("alt+n")
    user.point(user.screenshot().shape[1] - 200, 535, "click 1")  # the first row: the image opened last
    user.keys("alt+y", "ctrl+a", "4", "0", "Tab")
    user.close("alt+o")
    wait_for_layers(gimp, image, 6)
    assert {"references": f'"{reference.get_id()}"', "yaw": "40"}.items() <= user.remembered("rotate-head").items()
