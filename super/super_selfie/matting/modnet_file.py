"""MODNet's file: whether it can be used, and getting it. Importing this loads nothing slow."""

import hashlib
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ..core.model_folder import models_folder
from ..errors import SelfieError

REPOSITORY, FILE_IN_REPOSITORY = "Xenova/modnet", "onnx/model.onnx"
SHA256 = "07c308cf0fc7e6e8b2065a12ed7fc07e1de8febb7dc7839d7b7f15dd66584df9"
_ADD_PACKAGES = "add them with `python3 install --modnet`"


def path() -> Path:
    return models_folder() / "modnet.onnx"


def is_ready() -> bool:
    return path().is_file() and find_spec("onnxruntime") is not None


def read(file: Path) -> bytes:
    """The model, if the file is the published one."""
    try:
        model = file.read_bytes()
    except OSError as error:
        raise SelfieError(f"{file} could not be read ({error.strerror}); mend that, or delete it.") from error
    if not _is_published(model):
        raise SelfieError(f"{file} is damaged or not MODNet; run `super-selfie models --get modnet`, or delete it.")
    return model


def download() -> None:
    """Put the file into the models folder, unless it is there already. Only a checked file gets its name."""
    target = path()
    try:
        if target.is_file() and _is_published(target.read_bytes()):
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".modnet", dir=target.parent) as scratch:
            fetched = _fetch(scratch)
            if not _is_published(fetched.read_bytes()):
                raise SelfieError(f"The download from {REPOSITORY} has the wrong checksum, so it was not kept.")
            fetched.replace(target)
    except OSError as error:
        raise SelfieError(f"{target} could not be written ({error.strerror}); mend that, then try again.") from error


def report() -> str:
    """MODNet's part of `super-selfie models`."""
    if not path().is_file():
        state, advice = "absent", "`super-selfie models --get modnet` downloads it (26 MB, Apache-2.0)"
    elif not is_ready():
        state, advice = "not used", f"its packages are missing; {_ADD_PACKAGES}"
    else:
        try:
            read(path())
            state, advice = "in use", "delete the file to go without it"
        except SelfieError as error:
            state, advice = "damaged", str(error)
    return f"MODNet, which is optional, finds the person's outline better.\n\n{state:9}{path()}\n{'':9}{advice}"


def _is_published(model: bytes) -> bool:
    return hashlib.sha256(model).hexdigest() == SHA256


def _fetch(folder: str) -> Path:
    if not (find_spec("huggingface_hub") and find_spec("onnxruntime")):
        raise SelfieError(f"MODNet needs ONNX Runtime and the Hugging Face client; {_ADD_PACKAGES}.")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE_IN_REPOSITORY, local_dir=folder))
    except Exception as error:  # the hub raises its HTTP client's errors, and the client changes between releases
        raise SelfieError(
            f"MODNet could not be downloaded; check the internet connection, or save {FILE_IN_REPOSITORY} "
            f"from huggingface.co/{REPOSITORY} as {path()}."
        ) from error
