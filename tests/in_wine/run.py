"""What a user of Windows does, from the install to the uninstall. `tools/wine test` runs it in a new Windows."""

import os
import subprocess
import sys
import tempfile
import winreg
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROFILE = Path(os.environ["APPDATA"], "GIMP/3.0")
PLUGIN = PROFILE / "plug-ins/super-selfie"
ENVIRONMENT = Path(os.environ["APPDATA"], "uv/tools/super-selfie")
COMMAND = Path.home() / ".local/bin/super-selfie.exe"
PHOTOS = Path(tempfile.gettempdir(), "Zoë 测试")
# As the plug-in does it: another Python, with only the installed link, which leaves the server running.
EDIT_AS_GIMP = f"""
import sys
from pathlib import Path
sys.path.insert(0, {str(PLUGIN)!r})
from super_link import Picture, Pixels, Session, Subject
pixels = Pixels(512, 600, 3, "u8", Path("me.rgb").read_bytes())
change = Session(Path({str(PROFILE / "super-selfie")!r})).render(Subject(Picture(pixels)), {{"yaw_deg": 10}}).change
print("changed", change.box)
"""
MAKE_PHOTOS = """
import pathlib, PIL.Image, pillow_heif, matplotlib.cbook
pillow_heif.register_heif_opener()
picture = PIL.Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg"))
pathlib.Path("me.rgb").write_bytes(picture.tobytes())
for extension in ("jpg", "png", "heic"):
    picture.save(f"é.{extension}")
"""


@contextmanager
def without(library):
    """A Windows that lacks this library."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Software\Wine\DllOverrides") as key:
        winreg.SetValueEx(key, library, 0, winreg.REG_SZ, "")
        yield
        winreg.DeleteValue(key, library)


def expect(words, command, status=0):
    print(">", *(str(word).strip().partition("\n")[0] for word in command), flush=True)
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run(command, cwd=PHOTOS, env=environment, timeout=900, **output)
    assert done.returncode == status and words in done.stdout and "Traceback" not in done.stdout, done


sys.stdout.reconfigure(encoding="utf-8")
PROFILE.mkdir(parents=True)
PHOTOS.mkdir()
expect("Before and after", [sys.executable, ROOT / "install"])
expect("", [ENVIRONMENT / "Scripts/python.exe", "-c", MAKE_PHOTOS])

edit = [COMMAND, "undistort", "é.jpg", "é.png", "é.heic", "-o", "out", "--mask", "out", "--from", "30"]
expect("now seen from 150 cm", edit)
assert len(list((PHOTOS / "out").iterdir())) == 6
expect("now seen from 150 cm", [COMMAND, "undistort", "é.jpg", "-o", "out", "--from", "30"])
(PHOTOS / "other.jpg").write_bytes((PHOTOS / "é.jpg").read_bytes() + b"another")  # an exact copy may be replaced
expect("--overwrite", [COMMAND, "undistort", "é.jpg", "-o", "OTHER.JPG"], 1)

with without("msvcp140"):
    expect("Visual C++", [COMMAND, "inspect", "é.jpg"], 1)
    expect("vc_redist", [COMMAND, "doctor"], 1)

expect("changed", [sys.executable, "-I", "-c", EDIT_AS_GIMP])
assert (PROFILE / "super-selfie/server.json").exists(), "the server is still running"
expect("is removed", [sys.executable, ROOT / "install", "--uninstall"])
assert not [path for path in (PLUGIN, PROFILE / "super-selfie", ENVIRONMENT, COMMAND) if path.exists()]
print("Windows: the installer, the server, the command line and the uninstaller work.")
