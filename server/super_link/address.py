"""The file through which a running server tells its user's programs how to reach it."""

import json
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

ADDRESS_FILE = "server.json"


def server_folder(profile: Path) -> Path:
    """Where the server's files go: in GIMP's profile, the one place that every sandboxed GIMP can read."""
    return profile / "super-selfie"


@dataclass(frozen=True)
class Address:
    """The client proves itself with `secret`, the server with `proof`, before any photo is sent."""

    port: int
    pid: int
    secret: str = field(repr=False)
    proof: str = field(repr=False)

    @classmethod
    def read(cls, folder: Path) -> "Address | None":
        """None if the file is missing or damaged."""
        try:
            saved = json.loads((folder / ADDRESS_FILE).read_bytes())
            return cls(int(saved["port"]), int(saved["pid"]), str(saved["secret"]), str(saved["proof"]))
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def write(self, folder: Path) -> None:
        # A temporary file is readable by its owner alone from the start.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
            json.dump(asdict(self), file)
        Path(file.name).replace(folder / ADDRESS_FILE)
