"""The paper's engine: invert the photo into EG3D, then draw the head from any camera.

`status` works without PyTorch; `engine` is the way in for the rest of the library.
"""

import os


def configure_torch() -> None:
    """Set variables that PyTorch reads once, as it starts. They hold for the whole process, so a program decides."""
    # Without huge pages, a CPU spends much of each step on page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Threads that spin while they wait take the cores from our own kernels, and from GIMP.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Some releases lack an operator or two on Apple's GPU, such as the gradient of grid_sample.
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
