"""What `audio-ecs plot` draws, read back from the figure and compared with what the engine does."""

import math
import tracemalloc
from pathlib import Path

import esper
import numpy as np
import pytest
from pyglm import glm

import audio_ecs as a
from audio_ecs.components.scene import SceneTag
from audio_ecs.tools.cli import main
from audio_ecs.tools.scene_check import open_scene

pytest.importorskip("matplotlib")

from matplotlib.path import Path as Outline

from audio_ecs.tools.plot.figure import draw_scene, plot_scene
from audio_ecs.tools.plot.sound import Recording, record

SCENES = Path(__file__).parents[2] / "scenes"
RATE = 48_000


def turn(degrees, axis):
    return glm.angleAxis(math.radians(degrees), glm.normalize(glm.vec3(axis)))


def put(position, *components, rotation=(1, 0, 0, 0), name=None):
    return esper.create_entity(a.Transform(position, rotation), SceneTag(name), *components)


def hum(**fields):
    return a.AudioSource("sine", **{"loop": True, **fields})


class Picture:
    def __init__(self, audio, seconds=0.02):
        self.figure = draw_scene(audio, seconds, "title")
        self.panels = {axes.get_label(): axes for axes in self.figure.axes}
        self.map = self.panels["map"]
        self.labels = [text.get_text() for text in self.map.texts]
        self.notes = self.figure.texts[-1].get_text()

    def part(self, name):
        return next((artist for artist in self.map.get_children() if artist.get_gid() == name), None)

    def shapes(self, name):
        return [path.vertices for path in self.part(name).get_paths()]

    def radii(self, name):
        return [np.ptp(shape[:, 0]) / 2 for shape in self.shapes(name)]

    def on_screen(self, start, end):
        """The direction between two places, with x to the right and y up."""
        step = np.diff(self.map.transData.transform([start, end]), axis=0)[0]
        return step / np.hypot(*step)


def test_ranges_are_the_engines_even_for_a_source_that_is_not_playing(make_audio):
    audio = make_audio(space=a.Space3D(loop_max_distance=30))
    audio.cues.add("cue", a.Cue(["sine"], defaults={"min_distance": 3, "max_distance": 7}))
    audio.settings.distance_scale = 2
    put((0, 0, 0), a.AudioListener())
    sources = [hum(), hum(loop=False), hum(max_distance=0.6), hum(min_distance=40), a.AudioSource("cue", playing=False)]
    for index, source in enumerate(sources):
        put((4 * index, 0, 1), source)
    picture = Picture(audio)
    order = np.argsort(picture.part("sources").get_offsets()[:, 0])
    assert np.take(picture.radii("min distances"), order) == pytest.approx(np.divide([1, 1, 0.02, 40, 3], 2))
    assert np.take(picture.radii("max distances"), order) == pytest.approx(np.divide([30, 100, 0.6, 1200, 7], 2))
    assert (picture.part("sources").get_facecolors()[order[-1]] == 1).all()


@pytest.mark.parametrize(
    "space", [a.Space3D(), a.Space3D.panda3d(), a.Space3D.ursina(), a.Space3D((1, 0, 1), (0, 1, 0), (1, 0, -1))]
)
def test_3d_is_seen_from_above_with_forward_up_the_page(make_audio, space):
    audio = make_audio(space=space)
    right, up, forward = space.axes()
    put((0, 0, 0), a.AudioListener(), rotation=space.facing(right))
    put(3 * right + 5 * up, hum(offset=4 * forward), name="bird")
    picture = Picture(audio)
    (at,) = picture.part("sources").get_offsets()
    assert picture.on_screen((0, 0), at) == pytest.approx((0.6, 0.8), abs=1e-4)
    assert math.hypot(*at) == pytest.approx(5)
    assert picture.on_screen((0, 0), picture.part("heading").get_xy()[0]) == pytest.approx((1, 0), abs=1e-4)
    assert "bird ↑5 m (max 100 m)" in picture.labels


@pytest.mark.parametrize(
    ("space", "heading", "view"),
    [
        (a.TopDown((400, 200)), (0, 1), (400, 200)),
        (a.TopDown((400, 200), listener_turns=True), (1, 0), (200, 400)),
        (a.SideView((400, 200)), None, (400, 200)),
    ],
)
def test_2d_has_y_down_and_shows_the_view(make_audio, space, heading, view):
    audio = make_audio(space=space)
    put((100, 50, 9), a.AudioListener(), rotation=turn(90, (0, 0, 1)))
    put((100, 150, -70), hum(cone_inner=40, cone_outer=40))
    picture = Picture(audio)
    assert picture.part("sources").get_offsets().tolist() == [[100, 150]]
    assert picture.on_screen((100, 50), (100, 150)) == pytest.approx((0, -1))
    (rectangle,), (cone,), arrow = picture.shapes("views"), picture.shapes("inner cones"), picture.part("heading")
    assert np.ptp(rectangle, axis=0) == pytest.approx(view, abs=1e-3)
    assert rectangle[:4].mean(axis=0) == pytest.approx((100, 50))
    assert picture.on_screen(cone[0], cone[31]) == pytest.approx((0, 1) if heading else (1, 0), abs=1e-4)
    assert (arrow and picture.on_screen((100, 50), arrow.get_xy()[0])) == pytest.approx(heading, abs=1e-4)


def test_a_tilted_cones_edges_are_where_its_gain_changes(audio):
    ears = put((0, 0, 9), a.AudioListener())
    source = hum(direction=(1, -0.4, 0), cone_inner=70, cone_outer=220, cone_outer_volume=0.2)
    speaker = put((1, 0, 2), source, rotation=turn(50, (0, 1, 0)))
    picture = Picture(audio)
    for name, gain in (("inner cones", 1), ("outer cones", 0.2)):
        (wedge,) = picture.shapes(name)
        for (x, z), nudged in ((wedge[1], wedge[2]), (wedge[61], wedge[60])):
            gains = []
            for at in ((x, z), nudged if gain < 1 else 2 * np.array((x, z)) - nudged):
                esper.component_for_entity(ears, a.Transform).position = (at[0], 0, at[1])
                audio.update()
                gains.append(audio.explain(speaker).gains["cone"])
            assert gains[0] == pytest.approx(gain, abs=1e-4) and 0.201 < gains[1] < 0.999


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("half_extents", [None, (6, 3, 2)])
def test_a_zones_outlines_hold_what_the_engine_reverberates(make_audio, flat, half_extents):
    audio = make_audio(space=a.TopDown(units_per_metre=1) if flat else a.Space3D())
    zone = a.ReverbZone("cave", inner_radius=2, outer_radius=5, half_extents=half_extents)
    put((3, 0, 0), zone, rotation=turn(35, (0.3, 0.2, 1) if flat else (0, 1, 0)), name="grotto")
    picture = Picture(audio)
    places = np.random.default_rng(1).uniform(-11, 15, (400, 2))
    wet = np.array([audio.acoustics.reverb_at((x, y, 0) if flat else (x, 0, y)).wet for x, y in places])
    for name, expected in (("inner zones", wet == 1), ("outer zones", wet > 0)):
        assert expected.any() and (Outline(picture.shapes(name)[0]).contains_points(places) == expected).all()
    assert "grotto (cave)" in picture.labels


def test_walls_are_their_shadows_shaded_by_transmission_and_floors_are_not_filled(audio):
    rotation, half = turn(50, (1, 2, 3)), glm.vec3(4, 2, 1)
    put((0, 0, 0), a.AudioListener())
    put((5, 0, 1), a.AudioOccluder(half, transmission=0.1), rotation=rotation)
    put((-5, 0, 0), a.AudioOccluder((1, 1, math.inf), transmission=0.8))
    put((0, -2, 0), a.AudioOccluder((500, 0.5, 500), transmission=0))
    picture = Picture(audio)
    walls = zip(picture.shapes("walls"), picture.part("walls").get_facecolors(), strict=True)
    (endless, light), (tilted, dark) = sorted(walls, key=lambda wall: wall[0][0, 0])
    corners = [rotation * (half * (2 * glm.vec3(signs) - 1)) + (5, 0, 1) for signs in np.ndindex(2, 2, 2)]
    directions = np.random.default_rng(0).normal(size=(2, 50))
    reach = (np.array(corners)[:, ::2] @ directions).max(axis=0)
    assert (tilted @ directions).max(axis=0) == pytest.approx(reach, abs=1e-4)
    assert dark[0] < 0.3 < 0.7 < light[0] and np.isfinite(endless).all()
    assert len(picture.shapes("floors")) == 1 and np.ptp(picture.map.get_xlim()) < 30


def test_the_curves_share_one_time_axis(make_audio):
    audio = make_audio(max_voices=1)
    audio.clips.add("tone", 0.5 * np.sin(2 * np.pi * 3000 * np.arange(RATE // 4) / RATE), RATE)
    audio.play("tone", pan=-1, delay=0.5)
    audio.play("sine", loop=True, volume=0)
    panels = Picture(audio, 1.0).panels
    left, right = (panels[side].collections[0].get_paths()[0].vertices for side in ("left", "right"))
    loud = left[np.abs(left[:, 1]) > 0.25]
    assert (*loud.min(axis=0), *loud.max(axis=0)) == pytest.approx((0.5, -0.5, 0.75, 0.5), abs=0.01)
    assert np.abs(right[:, 1]).max() < 1e-6

    (image,) = panels["spectrogram"].images
    decibels, (*_, low, high) = image.get_array(), image.get_extent()
    band = decibels.max(axis=1).argmax()
    assert 10 ** (low + (high - low) * (band + 0.5) / len(decibels)) == pytest.approx(3000, rel=0.03)
    assert decibels.max() == pytest.approx(-9, abs=0.2)  # half of full scale, in one channel of two
    lit = np.flatnonzero(decibels[band] > -15) / decibels.shape[1]
    assert (lit[0], lit[-1]) == pytest.approx((0.5, 0.75), abs=0.01)

    real, virtual = (patch.get_data() for patch in panels["voices"].patches)
    assert real.edges[1:][real.values == 1].max() == pytest.approx(0.75, abs=0.035) and virtual.values[-1] == 1
    assert {panels[name].get_xlim() for name in ("left", "right", "spectrogram", "voices")} == {(0, 1)}


def test_plotting_hears_what_rendering_does(make_audio):
    open_scene(SCENES / "dungeon.json", audio := make_audio())
    drawn = Picture(audio, 1.2).panels["right"].collections[0].get_paths()[0].vertices[:, 1]
    esper.switch_world("rendered")
    open_scene(SCENES / "dungeon.json", audio := make_audio())
    assert set(drawn) >= set(audio.render(1.2)[:, 1].reshape(576, -1).max(axis=1).tolist())


def test_a_long_plot_keeps_one_click_and_not_the_samples(audio):
    recording, second = Recording(3600, 8000), np.zeros((8000, 2), np.float32)
    for index in range(30):
        second[100] = index == 20
        recording.hear(second)
    assert np.flatnonzero(recording.highest[:, 0] > 0).tolist() == [3] == np.flatnonzero(recording.power[:, 9]).tolist()

    audio.update()
    tracemalloc.start()
    record(audio, 15)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # one second's analysis, with no room for the 6 MB of samples


def test_what_has_no_place_is_noted(audio):
    esper.create_entity(a.MusicState("sine"))
    esper.create_entity(hum(), SceneTag("wind"))
    esper.create_entity(a.AudioOccluder((1, 1, 1), transmission=0), SceneTag("nowhere"))
    put((math.nan, 0, 0), hum(), name="lost")
    for x in (1, 2, 3, 90_000):
        put((x, 0, 0), hum(), name=f"at {x}")
    picture = Picture(audio)
    for note in ("Music: sine", "positioned: wind", "size: nowhere", "Failed: lost", "No listener", "map: at 90000"):
        assert note in picture.notes.replace("\n", " ")
    assert max(picture.map.get_xlim()) < 10


def test_a_crowd_is_all_drawn_and_only_the_nearest_are_named(audio):
    put((0, 0, 0), a.AudioListener())
    for x, z in np.ndindex(50, 50):
        put((x + 1, 0, z), hum(), a.AudioOccluder((0.2, 1, 0.2), transmission=0.5), name=f"{x} {z}")
    picture = Picture(audio)
    assert len(picture.part("sources").get_offsets()) == len(picture.shapes("walls")) == 2500
    assert all(math.hypot(*ring.mean(axis=0)) < 3.1 for ring in picture.shapes("min distances"))
    boxes = [text.get_window_extent() for text in picture.map.texts]
    assert 0 < len(boxes) < 15 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert [patch.get_data().values[-1] for patch in picture.panels["voices"].patches] == [256, 2244]


@pytest.mark.filterwarnings("error")
def test_names_stay_text(audio, tmp_path):
    name = r"$\no{$ 火"
    audio.mixer.add_bus(name)
    put((0, 0, 0), a.AudioListener(), hum(bus=name), name=name)
    esper.create_entity(hum(), SceneTag(name + "\0\n"))
    plot_scene(audio, 0.01, tmp_path / "names.SVG", name)
    assert (tmp_path / "names.SVG").read_text(encoding="utf-8").count(name) == 3  # title, key and notes


@pytest.mark.filterwarnings("error")
def test_the_command_draws_an_empty_scene(make_audio, tmp_path):
    (scene := tmp_path / "empty.json").write_text('{"version": 1, "entities": []}')
    assert main(["plot", str(scene), "--seconds", "0.1", "--out", str(tmp_path / "empty.png")]) == 0
    assert (tmp_path / "empty.png").read_bytes().startswith(b"\x89PNG")
    picture = Picture(make_audio())
    assert picture.labels == ["Nothing has a position"] and picture.panels["left"].get_title("left") == "Sound: silent"


@pytest.mark.parametrize(
    ("seconds", "out", "message"),
    [
        *((seconds, "x.png", "from 0.01 to 3600 seconds") for seconds in (0, -1, math.nan, math.inf, 3601)),
        (1, "x.wav", "one of .png"),
        (1, "x", "one of .png"),
        (1, "gone/x.png", "no folder"),
    ],
)
def test_bad_arguments_are_refused_before_any_rendering(audio, tmp_path, seconds, out, message):
    with pytest.raises(a.AudioError, match=message):
        plot_scene(audio, seconds, tmp_path / out, "title")
    assert audio.time == 0 and not list(tmp_path.iterdir())
