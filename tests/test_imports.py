"""Imports point one way: plug-in -> link <- server -> library."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def imported_by(*paths):
    """The packages outside the standard library that these files import, also inside functions."""
    assert paths
    names = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


def loaded_by(code):
    """The packages in memory once a new Python has run the code."""
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return {name.partition(".")[0] for name in output.splitlines()[-1].split()}


@pytest.mark.parametrize(
    ("folder", "allowed"), [("server/super_link", set()), ("gimp_plugin", {"gi", "super_gimp", "super_link"})]
)
def test_what_runs_in_gimp_needs_only_gimps_python(folder, allowed):
    assert imported_by(*(ROOT / folder).rglob("*.py")) <= allowed


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("super", {"benchmarks", "click", "gi", "super_gimp", "super_link", "super_server", "zmq"}),
        ("server/super_server", {"benchmarks", "gi", "super_gimp", "torch"}),
    ],
)
def test_nothing_imports_what_stands_above_it(folder, forbidden):
    assert not imported_by(*(ROOT / folder).rglob("*.py")) & forbidden


def test_the_installer_starts_on_a_bare_old_python():
    paths = [ROOT / "install" / name for name in ("__main__.py", "environments.py")]
    assert imported_by(*paths) == {"environments"}
    for path in paths:
        ast.parse(path.read_bytes(), feature_version=(3, 6))


def test_help_loads_nothing_slow():
    loaded = loaded_by("from super_server.cli import commands; commands(['rotate', '--help'])")
    assert "click" in loaded and not loaded & {"cv2", "numba", "numpy", "pyvips", "zmq"}


def test_the_default_engine_does_not_load_pytorch():
    loaded = loaded_by("import super_selfie; super_selfie.warm_up()")
    assert "numba" in loaded and "torch" not in loaded


def test_the_library_leaves_the_environment_to_the_program():
    code = """if True:
        import os, cv2  # OpenCV sets variables of its own
        before = dict(os.environ)
        import super_selfie.engines.eg3d.status
        super_selfie.analyse, super_selfie.render
        assert os.environ == before, os.environ.keys() - before.keys()
        from super_server.cli import app
        app.commands = lambda **_: print(os.environ["OMP_WAIT_POLICY"])
        app.main()
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OMP", "THP", "PYTORCH"))}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "PASSIVE\n"


def test_what_the_product_imports_is_declared():
    project = (ROOT / "pyproject.toml").read_text()
    required = project[project.index("dependencies = [") : project.index("benchmark = [")]
    declared = {name.replace("-", "_") for name in re.findall(r'"([\w-]+)[>=]', required)}
    names = {"pyzmq": "zmq", "pillow": "PIL", "opencv_contrib_python_headless": "cv2"}
    ours = {"environments", "super_link", "super_selfie", "super_server"}
    imported = imported_by(
        *(path for folder in ("super", "server", "install") for path in (ROOT / folder).rglob("*.py"))
    )
    assert imported - ours <= declared | {names[name] for name in declared & names.keys()}
