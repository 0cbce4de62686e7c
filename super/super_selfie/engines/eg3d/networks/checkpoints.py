"""Reads the published checkpoints as data. The Python source inside an EG3D pickle is never run."""

import io
import pickle
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

from ....errors import SelfieError
from .. import memory

Weights = Mapping[str, Tensor]

PLANE_AXES = [[0, 1], [0, 2], [2, 0]]  # xy, xz and zx, as `volume` samples them


def under(weights: Weights, prefix: str) -> dict[str, Tensor]:
    """The tensors of one part of a network, named from that part down."""
    return {name.removeprefix(f"{prefix}."): value for name, value in weights.items() if name.startswith(f"{prefix}.")}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame whatever goes wrong inside on this file."""
    try:
        yield
    except PermissionError as error:
        raise SelfieError(f"{path} may not be read; change its permissions.") from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        if isinstance(error, SelfieError) or memory.ran_out(error):
            raise
        raise SelfieError(
            f"{path} is cut short, damaged or not one of the published checkpoints; "
            "download it again (`super-selfie models` says where)."
        ) from error


def read_generator(path: Path) -> Weights:
    """The generator in an EG3D pickle or in either of TriPlaneNet's archives."""
    if path.suffix == ".pth":
        archive = read_archive(path)
        return archive["G_ema"] if "G_ema" in archive else under(archive["state_dict"], "decoder")
    with path.open("rb") as file:
        root = _DataUnpickler(file, path).load()["G_ema"]
    if not root.state["rendering_kwargs"]["superresolution_module"].endswith("Hybrid8XDC"):
        raise SelfieError(f"{path} is not a 512 px face model; `super-selfie models` names the ones that work.")
    if root.state["_modules"]["renderer"].state["plane_axes"][:, :2].argmax(-1).tolist() != PLANE_AXES:
        raise SelfieError(
            f"{path} orders its planes differently, as models of EG3D's fixed_triplanes branch do; "
            "`super-selfie models` names the ones that work."
        )
    return dict(_tensors(root, ""))


def read_archive(path: Path) -> Any:
    """A file of `torch.save`. It is mapped, since most of TriPlaneNet's is optimiser state that is never touched."""
    with torch.serialization.safe_globals([(dict, "dnnlib.util.EasyDict")]):
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)


class _Inert:
    """Stands in for any module or NumPy scalar: it keeps its state and does nothing."""

    def __init__(self, *arguments: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _persistent_module(record: dict[str, Any]) -> _Inert:
    module = _Inert()
    module.state = record["state"]
    return module


def _storage(path: Path, data: bytes) -> Tensor:
    """One storage in the format from before PyTorch 1.6, which `torch.load` no longer reads as plain data.

    Five pickles, of which the fourth refers to the storage, are followed by its length and its values.
    """
    file = io.BytesIO(data)
    _, _, _, (_, dtype, *_), _ = (_DataUnpickler(file, path).load() for _ in range(5))
    count = int.from_bytes(file.read(8), "little")
    return torch.frombuffer(bytearray(file.read()), dtype=dtype, count=count) if count else torch.empty(0, dtype=dtype)


def _tensor(storage: Tensor, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: object) -> Tensor:
    return storage.as_strided(size, stride, offset)


_STAND_INS = {
    "collections.OrderedDict": OrderedDict,
    "dnnlib.util.EasyDict": dict,
    "numpy._core.multiarray.scalar": _Inert,
    "numpy.core.multiarray.scalar": _Inert,
    "numpy.dtype": _Inert,
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.LongStorage": torch.int64,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch.nn.modules.activation.Softplus": _Inert,
    "torch.nn.modules.container.Sequential": _Inert,
    "torch_utils.persistence._reconstruct_persistent_obj": _persistent_module,
    "training.triplane.OSGDecoder": _Inert,
    "training.volumetric_rendering.ray_marcher.MipRayMarcher2": _Inert,
    "training.volumetric_rendering.ray_sampler.RaySampler": _Inert,
    "training.volumetric_rendering.renderer.ImportanceRenderer": _Inert,
}


class _DataUnpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        super().__init__(file)
        self._path = path

    def find_class(self, module: str, name: str) -> Any:
        wanted = f"{module}.{name}"
        if wanted == "torch.storage._load_from_bytes":
            return partial(_storage, self._path)
        if wanted not in _STAND_INS:
            raise SelfieError(
                f"{self._path} asks to run {wanted[:80]!r}, which no published checkpoint does; "
                "delete it and download the original (`super-selfie models` says where)."
            )
        return _STAND_INS[wanted]

    def persistent_load(self, reference: Any) -> Any:
        return reference


def _tensors(module: _Inert, prefix: str) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in (*module.state["_parameters"].items(), *module.state["_buffers"].items()):
        if tensor is not None:
            yield prefix + name, tensor
    for name, child in module.state["_modules"].items():
        if child is not None:
            yield from _tensors(child, f"{prefix}{name}.")
