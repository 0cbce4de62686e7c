"""Real GIMP in a bubblewrap sandbox with the permissions of Flathub's manifest."""

import numpy as np
import pytest

from gimp_driver import ROTATE, running_gimp
from super_link.launcher import Launch
from super_selfie.engines.eg3d import status


@pytest.fixture
def sandboxed(tmp_path):
    return lambda: running_gimp(tmp_path / "profile", how="flatpak", FLATPAK_APP_FOLDER=str(tmp_path / "app"))


def test_it_starts_the_server_which_has_the_hosts_folders(sandboxed, portrait_pixels, tmp_path, monkeypatch):
    monkeypatch.delenv("SUPER_SELFIE_MODELS", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "host data"))
    with sandboxed() as gimp:
        result = gimp.run(ROTATE, gimp.photo(portrait_pixels), yaw=10.0)
        assert not np.array_equal(gimp.read(result), portrait_pixels)
        pytest.importorskip("torch", reason="the edit worked, but only the eg3d engine names the models folder")
        assert str(status.models_folder()) in gimp.refusal(ROTATE, result, engine="eg3d")


def test_with_the_systems_python_it_names_the_command_to_run(sandboxed, portrait_pixels):
    with sandboxed() as gimp:
        Launch("/usr/bin/python3", {}).write(gimp.profile / "super-selfie")
        assert "super-selfie serve" in gimp.refusal(ROTATE, gimp.photo(portrait_pixels))


def test_layer_ids_from_the_last_start_are_not_taken_for_references(sandboxed, portrait_pixels, tmp_path):
    """GIMP has the same process id each time, and gives other layers the same ids."""
    script = """if True:
        import os, sys, types
        sys.path.insert(0, {folder!r})
        from gi.repository import Gimp
        from super_gimp.settings import Settings
        from super_link import Picture, Pixels
        config = Gimp.get_pdb().lookup_procedure({name!r}).create_config()
        props = types.SimpleNamespace(photo={photo!r}, references={references!r}, keep_still="", reference_files="")
        remembered = types.SimpleNamespace(props=props, get_procedure=config.get_procedure)
        remembered.set_properties = lambda **values: vars(props).update(values)
        settings = Settings(remembered, types.SimpleNamespace(picture=Picture(Pixels(1, 1, 1, "u8", b"x"))))
        settings.forget_stale()
        found += os.getppid(), props.photo, props.references
    """

    def recall(gimp, photo, references):
        scope = gimp.inside.builtins.dict([["found", []]])
        folder = str(gimp.profile / "plug-ins/super-selfie")
        gimp.inside.builtins.exec(script.format(folder=folder, name=ROTATE, photo=photo, references=references), scope)
        return scope.get("found")

    with sandboxed() as gimp:
        layer_id = str(gimp.photo(portrait_pixels).get_id())
        pid, photo, _ = recall(gimp, "", "")
        assert recall(gimp, photo, layer_id)[2] == layer_id
    with sandboxed() as gimp:
        assert str(gimp.photo(portrait_pixels).get_id()) == layer_id
        assert recall(gimp, photo, layer_id)[::2] == [pid, ""]
