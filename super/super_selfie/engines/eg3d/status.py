"""What the engine needs, and what of it is here. Importing this does not import PyTorch."""

from importlib.util import find_spec
from pathlib import Path

from ...core.model_folder import models_folder
from ...errors import SelfieError

ENCODER = "triplanenet_v2_final.pth"
ENCODER_MEAN = "ffhq512-128.pth"
GENERATORS = ("ffhqrebalanced512-128.pkl", "ffhq512-128.pkl")

_VGG = ("timm/vgg16.tv_in1k", "model.safetensors")
_NGC = "https://catalog.ngc.nvidia.com/orgs/nvidia/teams/research/models/eg3d"
_TRIPLANENET = "https://github.com/anantarb/triplanenet"
_PUBLISHED = {
    ENCODER: f"TriPlaneNet's encoder with its own EG3D, from the links at {_TRIPLANENET}",
    ENCODER_MEAN: f"the mean latent that goes with the encoder, from the links at {_TRIPLANENET}",
    GENERATORS[0]: f"EG3D alone, from {_NGC}",
    GENERATORS[1]: f"an earlier EG3D alone, from {_NGC}",
}
_TERMS = "All of these contain EG3D, which NVIDIA licenses for non-commercial research and evaluation only."


def checkpoints() -> list[Path]:
    """The files that the engine reads, the generator's first; empty when there is none."""
    folder = models_folder()
    # The encoder's latents mean something only to the generator that it was trained with, which its file holds.
    if (folder / ENCODER).is_file():
        return [path for path in (folder / ENCODER, folder / ENCODER_MEAN) if path.is_file()]
    candidates = [*(folder / name for name in (*GENERATORS, ENCODER_MEAN)), *sorted(folder.glob("[!.]*.pkl"))]
    return [path for path in candidates if path.is_file()][:1]


def missing() -> str | None:
    """Why the engine cannot run and what to do about it, or None when it can."""
    if not all(map(find_spec, ("torch", "onnx", "safetensors", "huggingface_hub"))):
        return "The eg3d engine needs PyTorch; add it with `python3 install --eg3d`."
    if not checkpoints():
        return f"The eg3d engine needs a checkpoint in {models_folder()}; `super-selfie models` says where to get one."
    return None


def models_report() -> str:
    """This engine's part of `super-selfie models`."""
    folder, used = models_folder(), [path.name for path in checkpoints()]
    lines = ["The head engine needs no download. The eg3d engine reads its checkpoints from", f"  {folder}", ""]
    for name, source in (dict.fromkeys(used, "an EG3D generator") | _PUBLISHED).items():
        state = "in use" if name in used else "not used" if (folder / name).is_file() else "absent"
        lines += [f"{state:9}{name}", f"{'':9}{source}"]
    start = (
        "from TriPlaneNet's latent" if ENCODER in used else f"from the mean latent; add {ENCODER} for a better start"
    )
    return "\n".join([*lines, "", _TERMS, missing() or f"The eg3d engine is ready, and starts {start}."])


def device() -> str:
    """PyTorch's name for the fastest device here."""
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def device_name() -> str:
    """That device, for users."""
    import torch

    if device() == "cuda":
        return f"the {torch.cuda.get_device_name()} (CUDA)"
    return "the Apple GPU (MPS)" if device() == "mps" else "the CPU"


def vgg_weights() -> Path:
    """The VGG-16 weights behind LPIPS, downloaded into the Hugging Face cache on first use."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The download asks the hub even for a file that it has, and an edit should stay off the network.
    if isinstance(cached := try_to_load_from_cache(*_VGG), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(*_VGG))
    except Exception as error:  # the hub raises its HTTP client's errors, and the client changes between releases
        raise SelfieError(
            "The VGG weights (timm/vgg16.tv_in1k, 550 MB, needed once) could not be downloaded; "
            "check the internet connection and the free disk space, then try again."
        ) from error
