"""The thread behind the preview, against a session whose every answer the test lets through."""

import queue
import threading

import pytest

from super_gimp import previewer
from super_gimp.previewer import Frame, Previewer, Request, Step
from super_gimp.viewport import Viewport
from super_link import Analysis, Face, LinkError, Picture, Pixels, Subject, UnreachableError, launcher

PATIENCE_S = 30
SUBJECT = Subject(Picture(Pixels(400, 200, 1, "u8", bytes(400 * 200))))
ANALYSIS = Analysis("id", (Face((300, 20, 50, 60), 0, 0, 0, 30, "estimate", None),), (1,), "head on the CPU", ())


class HeldSession:
    """Each call is put on `calls`, reports progress until `go` is released, and raises `error` if there is one."""

    folder = error = None

    def __init__(self, holds):
        self.holds, self.calls, self.go = holds, queue.Queue(), threading.Semaphore(0)

    def analyse(self, subject, progress):
        return self._call("analyse", subject, progress, ANALYSIS)

    def preview(self, subject, edit, longest_px, progress):
        return self._call("preview", edit, progress, (edit, longest_px))

    def _call(self, kind, argument, progress, answer):
        if self.error:
            raise self.error
        if kind == self.holds:
            self.calls.put(argument)
            while not self.go.acquire(timeout=0.01):
                progress(0.5, "Working")
        return answer


@pytest.fixture
def start():
    started = []

    def start(holds=None):
        session, events = HeldSession(holds), queue.Queue()
        started.append(Previewer(session, events.put))
        return started[0], session, events

    yield start
    started[0].cancel()


def next_event(events, kind):
    while not isinstance(event := events.get(timeout=PATIENCE_S), kind):
        pass
    return event


def test_of_the_slider_moves_during_a_render_only_the_last_is_rendered(start):
    fetcher, session, events = start("preview")
    fetcher.show(Request(SUBJECT, {"yaw_deg": 1}, (100,)))
    assert session.calls.get(timeout=PATIENCE_S) == {"yaw_deg": 1}
    for yaw in range(2, 10):
        fetcher.show(Request(SUBJECT, {"yaw_deg": yaw}, (100,)))
    session.go.release(2)
    assert [next_event(events, Frame).preview[0]["yaw_deg"] for _ in range(2)] == [1, 9]


def test_an_analysis_that_is_no_longer_wanted_is_cancelled(start):
    fetcher, session, events = start("analyse")
    fetcher.show(Request(SUBJECT, {}, (100,)))
    assert next_event(events, Step) == Step(0.5, "Working")
    fetcher.show(Request(corrected := Subject(SUBJECT.photo, from_cm=40), {}, (100,)))
    assert [session.calls.get(timeout=PATIENCE_S) for _ in range(2)] == [SUBJECT, corrected]


def test_ok_lets_the_analysis_finish_and_passes_on_its_progress(start):
    fetcher, session, events = start("analyse")
    fetcher.show(Request(SUBJECT, {}, (100,)))
    next_event(events, Step)
    stages = []
    fetcher.finish(lambda share, stage: (stages.append(stage), len(stages) == 3 and session.go.release()))
    assert stages[:3] == ["Working"] * 3 and session.calls.qsize() == 1


def test_a_quick_picture_comes_before_the_sharp_one_but_not_after_a_mere_zoom(start):
    fetcher, _, events = start()
    fetcher.show(Request(SUBJECT, {"yaw_deg": 5}, (100, 200)))
    assert [next_event(events, Frame).preview[1] for _ in range(2)] == [100, 200]
    fetcher.show(Request(SUBJECT, {"yaw_deg": 5}, (100, 400)))
    assert next_event(events, Frame).preview[1] == 400


def test_the_wheel_zooms_about_the_pointer_through_100_percent_and_back_to_the_whole_photo():
    view, pointer, scales = Viewport((4000, 3000), (800, 600)), (500, 200), []
    assert view.preview_sizes_px == (800,)
    for _ in range(12):
        view = view.stepped(1, pointer)
        scales.append(view.scale)
        assert view.to_photo(pointer) == pytest.approx((2500, 1000), abs=4)
        assert 4000 * min(1, view.scale) <= view.preview_sizes_px[-1] <= 4000
    assert 1 in scales and scales[-1] == 4
    assert view.panned(10**6, -(10**6)).placed == (0, 600 - 12_000, 16_000, 12_000)
    assert view.stepped(-20, pointer).placed == (0, 0, 800, 600)


def test_a_photo_smaller_than_the_preview_zooms_out_to_its_own_pixels():
    view = Viewport((200, 100), (800, 600))
    assert view.placed == (0, 100, 800, 400) and view.stepped(-9, (0, 0)).placed == (300, 250, 200, 100)


def test_it_connects_once_the_user_has_started_the_server(start, monkeypatch):
    monkeypatch.setattr(previewer, "RECONNECT_S", 0.01)
    fetcher, session, events = start()
    monkeypatch.setattr(launcher, "is_running", lambda folder: session.error is None)
    session.error = UnreachableError("Run `super-selfie serve`.")
    fetcher.show(Request(SUBJECT, {}, (100,)))
    assert next_event(events, LinkError) is session.error
    session.error = None
    assert next_event(events, Frame).analysis is ANALYSIS
