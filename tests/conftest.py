"""Fixtures that every test file may use, and the rule that CI skips nothing."""

import os
from pathlib import Path

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image

from super_selfie.engines.eg3d import status

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips, unless it is marked `gpu`")


def pytest_configure():
    # Results must not depend on the optional models of whoever runs the tests.
    os.environ["SUPER_SELFIE_MODELS"] = str(Path(__file__).with_name("no models"))


def _fail_if_skipped(report, node):
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and node.config.getoption("--no-skips") and not node.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector)


@pytest.fixture(scope="session")
def shared():
    """The folder of test photos that may not be redistributed, beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the test photos in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def portrait_pixels():
    """(600, 512, 3) uint8 RGB, read-only: the US Navy's public-domain portrait of Grace Hopper."""
    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as picture:
        pixels = np.array(picture)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="module", params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """PyTorch's name for the CPU, then for the GPU."""
    if request.param == "gpu" and status.device() == "cpu":
        pytest.skip("needs a GPU")
    return "cpu" if request.param == "cpu" else status.device()
