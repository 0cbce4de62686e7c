"""The real dialogs on a virtual screen, worked with the keyboard and the pointer."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import gimp_driver as pdb
from gimp_driver import DESKTOP, running_gimp, wait_for
from gimp_user import CHOSEN, DIVIDER, GIMPRC, ROTATE, UNDISTORT, User


@pytest.fixture(scope="module")
def gimp(tmp_path_factory):
    profile = tmp_path_factory.mktemp("desktop")
    (profile / "gimprc").write_text(GIMPRC)
    with running_gimp(profile, DESKTOP) as driver:
        yield driver


@pytest.fixture
def user(gimp):
    user = User(gimp)
    yield user
    while user.window(either := f"^({ROTATE}|{UNDISTORT})$"):  # left open by a failure, it would fail the next test
        user.activate(either)
        user.keys("Escape")


@pytest.fixture(scope="module")
def pair(portrait_pixels):
    """A large face left of x = 512, and a small one right of x = 612."""
    small = cv2.resize(portrait_pixels, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    return np.hstack([portrait_pixels, np.pad(small, ((75, 75), (100, 0), (0, 0)))])


def recipe(gimp, image):
    return gimp.tag(image.get_selected_layers()[0])["recipe"]


def accept(user, image, count):
    """Press OK, and return the result."""
    user.close("alt+o")
    user.await_end()
    assert len(user.gimp.layers(image)) == count
    return image.get_selected_layers()[0]


def test_slider_preview_ok_repaint_undo_and_repeat(gimp, user, portrait_pixels):
    source = user.show(portrait_pixels)
    image = source.get_image()
    user.open(ROTATE)
    user.await_preview()
    before = user.preview()
    user.keys("alt+t", "Page_Up", "Page_Up", "alt+k")
    user.see_change(before)
    result = accept(user, image, 6)
    assert {"yaw": "20", "gaze": '"follow"'}.items() <= user.remembered("rotate-head").items()
    assert result.get_name() == "Rotated (right 20°) Photo"
    turned = gimp.read(result)
    assert not np.array_equal(turned, portrait_pixels)

    gimp.write(gimp.edited(image).mask, np.zeros_like(turned))
    user.pick("b")
    wait_for(lambda: not np.array_equal(gimp.read(result), turned), "the re-blend")
    user.await_end()
    user.in_gimp("ctrl+z")
    wait_for(lambda: np.array_equal(gimp.read(result), turned), "the re-blend to be undone")
    user.in_gimp("ctrl+z")
    user.see_layers(image, 1)
    assert np.array_equal(gimp.read(source), portrait_pixels) and not image.is_dirty()

    user.open(ROTATE)
    accept(user, image, 6)  # at once, with what was remembered
    user.in_gimp("ctrl+z")
    user.see_layers(image, 1)
    user.in_gimp("ctrl+f")
    user.see_layers(image, 6)
    assert np.array_equal(gimp.read(gimp.edited(image).result), turned)

    other = user.show(portrait_pixels[:, ::-1])
    user.open(ROTATE)
    assert np.array_equal(gimp.read(accept(user, other.get_image(), 3)), gimp.read(other)), "a new photo has no turn"


def test_a_drag_turns_a_small_face_gently_and_cancel_leaves_no_trace(gimp, user, portrait_pixels):
    image = user.show(np.pad(portrait_pixels, ((300, 300), (500, 500), (0, 0)), "edge")).get_image()
    user.open(ROTATE)
    user.await_preview()
    user.drag(100, 300, 60, -20)
    accept(user, image, 6)
    assert [recipe(gimp, image)["values"][name] for name in ("yaw", "pitch")] == pytest.approx([12, 4])

    image.clean_all()
    user.open(ROTATE)
    user.keys("alt+z", "alt+f")
    user.await_preview()
    before = user.preview()
    user.drag(100, 300, -120, 0)
    user.see_change(before)
    user.close("Escape")
    user.see_layers(image, 6)
    assert not image.is_dirty()


def test_the_preview_shows_real_pixels_pans_splits_and_grows(gimp, user, portrait_pixels):
    large = cv2.resize(portrait_pixels, None, fx=3, fy=3)
    grainy = cv2.add(large, np.random.default_rng(0).integers(0, 24, large.shape, np.uint8))  # lost at any other scale
    source = user.show(grainy)
    result = gimp.run(pdb.ROTATE, source, yaw=10.0)
    cheek = np.s_[640:700, 700:760]
    before, after = grainy[cheek], gimp.read(result)[cheek]
    user.open(ROTATE)
    user.await_preview()
    assert not user.find(after)
    user.keys("alt+1")
    x, y = wait_for(lambda: user.find(after), "the result's own pixels")
    user.drag(300, 200, 40, 30, button=2)
    wait_for(lambda: user.find(after) == (x + 40, y + 30), "the picture to follow the pointer")
    user.point(x + 40, y + 30, "click 5")
    wait_for(lambda: not user.find(after), "the wheel to zoom out")
    user.point(x + 40, y + 30, "click 4")
    assert wait_for(lambda: user.find(after), "100 % again") == pytest.approx((x + 40, y + 30), abs=2)

    user.run("xdotool keydown o")
    wait_for(lambda: user.find(before), "the original")
    user.run("xdotool keyup o")
    wait_for(lambda: user.find(after), "the result again")
    user.keys("alt+v")
    for place, patch in ((x + 150, before), (x - 20, after)):
        line = int(np.median(user.see_colour(DIVIDER)))
        user.drag(line, 200, place - line, 0)
        wait_for(lambda place=place: abs(np.median(user.see_colour(DIVIDER)) - place) <= 2, "the line to move")
        assert user.find(patch)

    edge = gimp.read(result)[640:700, 1150:1210]
    assert not user.find(edge)
    user.run("xdotool windowmove", user.dialog, "0 0 windowsize", user.dialog, "1360 700")
    wait_for(lambda: user.find(edge), "a wider preview")
    user.close("Escape")


def test_clicked_faces_and_a_corrected_distance_belong_to_one_photo(gimp, user, portrait_pixels, pair):
    image = user.show(pair).get_image()
    user.open(UNDISTORT)
    user.point(2, 2)
    user.await_preview()
    assert not user.columns_of(CHOSEN), "the boxes show only while the pointer is on the picture"
    user.point(30, 300)
    first = user.see_colour(CHOSEN)
    height, width = user.screenshot().shape[:2]
    user.point(round((width - 350) * 0.81), round((height - 200) * 0.44), "click 1")
    wait_for(lambda: max(user.see_colour(CHOSEN)) > max(first), "the other face to be added")
    assert min(user.see_colour(CHOSEN)) == min(first)
    user.point(round(np.mean(first)), round((height - 200) * 0.44), "click 1")
    wait_for(lambda: min(user.see_colour(CHOSEN)) > max(first), "the first face to be dropped")
    user.keys("alt+m")
    for letter, text in {"h": 40, "n": 120, "g": 80}.items():
        user.type_into(letter, text)
    result = accept(user, image, 6)
    changed = gimp.read(result) != pair
    assert changed[:, 612:].any() and not changed[:, :400].any()
    assert result.get_name() == "Undistorted (80 %, 40 to 120 cm, face 2) Photo"

    source = user.show(portrait_pixels)
    user.in_gimp("ctrl+f")
    user.see_layers(source.get_image(), 6)
    repeated = gimp.read(gimp.edited(source.get_image()).result)
    assert np.array_equal(repeated, gimp.read(gimp.run(pdb.UNDISTORT, source, distance=120.0, strength=80.0)))


def test_references_and_keep_still_are_picked_under_more(gimp, user, portrait_pixels):
    Image.fromarray(portrait_pixels[:, ::-1]).save(path := gimp.profile / "left.png")
    reference = user.show(portrait_pixels[:, ::-1])
    image = user.show(portrait_pixels[20:]).get_image()
    layers = image.get_layers()
    gimp.channel(image, np.zeros((580, 512), np.uint8))
    image.set_selected_layers(layers)
    user.open(ROTATE)
    user.keys("alt+m", "alt+e", "Down", "alt+a")
    user.choose_file("^Reference Photos$", path)
    user.activate(f"^{ROTATE}$")
    user.keys("Tab", "Tab", "Tab", "space")  # past the button and the file, to the image opened last
    user.type_into("t", 40)
    accept(user, image, 6)
    made = recipe(gimp, image)
    assert {"yaw": 40, "reference-files": str(path)}.items() <= made["values"].items()
    assert user.remembered("rotate-head")["references"] == f'"{reference.get_id()}"'
    assert made["keep_still"]["name"] == "Still"

    user.open(ROTATE)
    accept(user, image, 6)
    assert recipe(gimp, image) == made


def test_a_saved_edit_opens_again_and_is_replaced_in_one_undo_step(gimp, user, pair):
    made = {"face": 2, "from-distance": 40.0}
    first = gimp.run(pdb.UNDISTORT, gimp.photo(pair), strength=90.0, **made)
    gimp.save(first.get_image(), gimp.profile / "pair.xcf")
    user.display(image := gimp.open(gimp.profile / "pair.xcf"))
    old = gimp.layers(image)
    old[-1].set_name("Us")
    user.open(UNDISTORT)
    user.type_into("g", 60)
    result = accept(user, image, 6)
    assert np.array_equal(
        gimp.read(result), gimp.read(gimp.run(pdb.UNDISTORT, gimp.photo(pair), strength=60.0, **made))
    )
    assert result.get_name() == "Undistorted (60 %, 40 to 150 cm, face 2) Us"
    assert [layer in old for layer in gimp.layers(image)] == [False] * 5 + [True]
    new, warp = gimp.layers(image), gimp.read(gimp.edited(image).warp)
    user.in_gimp("ctrl+z")
    wait_for(lambda: gimp.layers(image) == old, "the earlier edit to come back")
    user.in_gimp("ctrl+y")
    wait_for(lambda: gimp.layers(image) == new, "the new edit to come back")
    assert warp.shape != pair.shape and np.array_equal(gimp.read(gimp.edited(image).warp), warp)
    user.in_gimp("ctrl+z")
    wait_for(lambda: gimp.layers(image) == old, "the earlier edit to come back again")

    user.open(ROTATE)  # either filter opens it, and keeps what the other has set
    user.type_into("t", 10)
    both = gimp.run(pdb.ROTATE, gimp.photo(pair), yaw=10.0, undistort=True, strength=90.0, **made)
    assert np.array_equal(gimp.read(accept(user, image, 6)), gimp.read(both))
    user.open(UNDISTORT)
    assert np.array_equal(gimp.read(accept(user, image, 6)), gimp.read(both))


def test_what_cannot_be_replaced_stays_under_a_new_layer(gimp, user, pair):
    source = user.show(pair)
    image = source.get_image()
    painted = gimp.run(pdb.ROTATE, source, yaw=10.0, face=2)
    clean = gimp.read(painted)
    spotted = clean.copy()
    spotted[5, 5] ^= 1
    gimp.write(painted, spotted)
    user.open(ROTATE)
    second = accept(user, image, 11)
    assert np.array_equal(gimp.read(second), clean) and np.array_equal(gimp.read(painted), spotted)

    user.open(ROTATE)
    user.keys("alt+x")
    wait_for(lambda: user.window(f"^{ROTATE}$") not in ("", user.dialog), "the dialog for a second edit")
    user.activate(f"^{ROTATE}$")
    third = accept(user, image, 13)
    assert recipe(gimp, image)["source"]["name"] == second.get_name()

    image.remove_layer(second)
    user.open(ROTATE)
    user.type_into("t", 5)
    changed = gimp.read(accept(user, image, 17)) != clean
    assert recipe(gimp, image)["source"]["name"] == third.get_name()
    assert changed[:, 612:].any() and not changed[:, :400].any(), "it is the same face"


def test_a_result_of_release_0_1_0_stays_whole_under_a_new_edit(gimp, user):
    user.display(image := gimp.open(Path(__file__).parent / "data/stored_format_1.xcf"))
    old, layers = gimp.edited(image), gimp.layers(image)
    pixels = gimp.read(old.result)
    image.set_selected_layers([old.result])
    user.open(ROTATE)
    user.close("alt+o")
    user.see_layers(image, len(layers) + 2)
    assert [layer for layer in gimp.layers(image) if layer in layers] == layers
    assert np.array_equal(gimp.read(old.result), pixels)


def test_a_brush_stroke_shows_at_once_and_reblending_keeps_it(gimp, user, portrait_pixels):
    source = user.show(portrait_pixels)
    image = source.get_image()
    turned = gimp.read(result := gimp.run(pdb.ROTATE, source, yaw=10.0))
    user.pick("p")
    user.see_layers(image, 8)
    user.dialog = user.activate(user.title)
    user.keys("d", "p")  # black, and the paintbrush
    before, mask = user.screenshot(), image.get_selected_layers()[0].get_mask()
    black = (gimp.read(mask) == 0).sum()
    middle = np.s_[100:-100, before.shape[1] // 2 - 100 : before.shape[1] // 2 + 100]
    user.drag(before.shape[1] // 2 - 40, before.shape[0] // 2, 80, 0)
    user.point(2, 2)
    wait_for(lambda: (gimp.read(mask) == 0).sum() > black + 500, "the stroke to be in the mask")
    wait_for(lambda: (np.abs(user.screenshot().astype(int) - before)[middle] > 40).sum() > 1500, "it to show")
    assert np.array_equal(gimp.read(result), turned)

    user.pick("b")
    user.see_layers(image, 6)
    assert (gimp.read(gimp.edited(image).mask)[..., 0] == 0).sum() > black + 500
    assert not np.array_equal(gimp.read(result), turned)
    user.in_gimp("ctrl+z")
    user.see_layers(image, 8)
    assert np.array_equal(gimp.read(result), turned)
