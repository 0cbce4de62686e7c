"""A user at GIMP's virtual screen, with a keyboard and a pointer."""

import io
import time

import cv2
import numpy as np
from PIL import Image

from gimp_driver import wait_for

# A GIMP that is newer than its settings covers the canvas with a welcome dialog.
GIMPRC = '(config-version "3.98.0")\n(show-welcome-dialog no)\n(check-updates no)\n'
ROTATE, UNDISTORT = "Rotate Head", "Undistort Selfie"
DIVIDER, CHOSEN = (0, 170, 255), (255, 200, 0)


class User:
    """Keys go to the active window. Places are pixels of the dialog."""

    def __init__(self, gimp):
        self.gimp = gimp

    def run(self, *command):
        return self.gimp.inside.subprocess.getoutput(" ".join(map(str, command)))

    def keys(self, *keys):
        self.run("xdotool key --delay 300", *keys)

    def window(self, title):
        found = self.run(f"xdotool search --onlyvisible --name '{title}'").partition("\n")[0]
        return found if found.isdecimal() else ""  # a window that closes meanwhile gives an error

    def activate(self, title):
        window = wait_for(lambda: self.window(title), f"a window called {title}")
        self.run("timeout 10 xdotool windowactivate --sync", window)
        return window

    def show(self, pixels):
        """Opens a new image, and returns its layer."""
        layer = self.gimp.photo(pixels)
        self.display(layer.get_image())
        return layer

    def display(self, image):
        image.clean_all()
        self.gimp.Gimp.Display.new(image)
        self.title = f"[-]{image.get_id()}\\.0 .*GIMP"
        self.activate(self.title)

    def in_gimp(self, *keys):
        self.activate(self.title)
        self.keys(*keys)

    def pick(self, key):
        """From Filters > SUPER Selfie, the last item of that menu."""
        self.in_gimp("alt+r", "Up", "Right", key)

    def open(self, title):
        self.pick(title[0].lower())
        self.dialog = self.activate(f"^{title}$")

    def await_preview(self):
        self.keys("alt+v")
        self.see_colour(DIVIDER)  # the split's line comes with the server's first frame
        self.keys("alt+v")
        wait_for(lambda: not self.columns_of(DIVIDER), "the line to go")

    def type_into(self, letter, text):
        self.keys(f"alt+{letter}", "ctrl+a")
        self.run("xdotool type --", text)
        self.keys("Tab")

    def choose_file(self, title, path):
        self.activate(title)
        self.run("xdotool type --delay 50", path)
        for attempt in range(600):
            if attempt % 100 == 10:  # GTK ignores a Return while it still lists the folder
                self.keys("Return")
            if not self.window(title):
                return
            time.sleep(0.1)
        raise AssertionError("the file was not taken")

    def close(self, key):
        self.keys(key)
        wait_for(lambda: not self.window(f"^({ROTATE}|{UNDISTORT})$"), "the dialog to close")

    def screenshot(self):
        path = self.gimp.profile / "screen.png"
        path.unlink(missing_ok=True)
        self.run("scrot --window", self.dialog, path)
        return np.array(Image.open(io.BytesIO(path.read_bytes())).convert("RGB"))

    def preview(self):
        """The middle of the preview, clear of any text."""
        pixels = self.screenshot()
        return pixels[40 : len(pixels) - 260, 40 : pixels.shape[1] - 380]

    def see_change(self, before):
        def changed():
            return (np.abs(self.preview().astype(int) - before) > 40).mean() > 0.01

        wait_for(changed, "the preview to change")

    def columns_of(self, colour):
        return np.nonzero((self.screenshot() == colour).all(2))[1].tolist()

    def see_colour(self, colour):
        return wait_for(lambda: self.columns_of(colour), f"the colour {colour}")

    def find(self, patch):
        """Where the dialog shows these very pixels, or None."""
        screen = self.screenshot()
        x, y = cv2.minMaxLoc(cv2.matchTemplate(screen, np.ascontiguousarray(patch), cv2.TM_SQDIFF))[2]
        shown = screen[y : y + patch.shape[0], x : x + patch.shape[1]]
        return (x, y) if np.abs(shown.astype(int) - patch).max() <= 1 else None

    def drag(self, x, y, right, down, button=1):
        self.point(x, y, "mousedown", button, "mousemove_relative --", right, down, "mouseup", button)

    def see_layers(self, image, count):
        wait_for(lambda: len(self.gimp.layers(image)) == count, f"{count} layers")
        self.await_end()

    def await_end(self):
        wait_for(lambda: not self.run("grep -ls 'super-selfie[.]py' /proc/[0-9]*/cmdline"), "the plug-in to end")
        time.sleep(0.5)  # until GIMP's menus know it

    def point(self, x, y, *actions):
        self.run("xdotool mousemove --window", self.dialog, x, y, *actions)

    def remembered(self, procedure):
        """The settings of the last run."""
        text = (
            self.gimp.profile / f"plug-in-settings/GimpProcedureConfigRun-plug-in-super-{procedure}.last"
        ).read_text()
        return dict(line.strip("()").split(" ", 1) for line in text.splitlines() if line.startswith("("))
