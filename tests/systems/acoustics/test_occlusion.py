"""Walls between sounds and the listener: boxes on entities, and the game's own raycast."""

import itertools
import math
import tracemalloc
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from kit.sounds import CENTRE, DELAY, RATE, add_steady, add_tone, emitter, gains, listener, run
from pyglm import glm
from scipy import signal
from scipy.spatial.transform import Rotation

from audio_ecs import AudioOccluder, AudioValueError, Occlusion, PositionFrom, SideView, Space3D, TopDown, Transform
from audio_ecs.testing import clicks

BEHIND = (0, 0, -10)
CLEAR = Occlusion(factor=0, cutoff_hz=RATE / 2, volume_scale=1, walls=0)


def wall(position=(0, 0, -5), half_extents=(2, 2, 0.5), transmission=0.5, rotation=(1, 0, 0, 0)):
    return esper.create_entity(Transform(position, rotation), AudioOccluder(half_extents, transmission=transmission))


def tiles(cells, size=32, **fields):
    return [wall(((x + 0.5) * size, (y + 0.5) * size), (size / 2, size / 2), **fields) for x, y in cells]


def source(position=BEHIND, clip="steady", **fields):
    return emitter(position, clip, **{"rolloff": 0, "max_distance": 1e6, **fields})[0]


def pose(entity):
    return esper.component_for_entity(entity, Transform)


def passed(audio):
    """The gain at which the one steady source is heard, once it has settled."""
    return pytest.approx(float(np.hypot(*gains(audio, 0.7))), abs=2e-3)


def walls_before(audio, *entities):
    audio.update()
    return [audio.acoustics.occlusion(entity).walls for entity in entities]


@pytest.fixture
def audio(make_audio):
    audio = make_audio()
    add_steady(audio)
    return audio


@pytest.fixture
def flat(make_audio):
    audio = make_audio(space=TopDown())
    add_steady(audio)
    return audio


def test_separate_walls_multiply_and_only_those_between_count(audio):
    listener()
    entity = source()
    assert passed(audio) == 1 and audio.acoustics.occlusion(entity) == CLEAR
    wall((0, 0, 5)), wall((0, 0, -15)), wall((2.1, 0, -5)), wall((0, 2.1, -5)), wall(transmission=1)
    assert passed(audio) == 1 and audio.acoustics.occlusion(entity) == CLEAR
    wall((0, 0, -3)), wall((0, 0, -7), transmission=0.4)
    assert passed(audio) == 0.2
    heard = audio.acoustics.occlusion(audio.sound(entity))
    assert (heard.walls, heard.volume_scale, heard.factor) == pytest.approx((2, 0.2, 0.8))
    wall(transmission=0)
    assert passed(audio) == 0


@pytest.mark.parametrize(("transmission", "cutoff_hz"), [(0.1, 494), (0.5, 1595), (0.8, 8857)])
def test_a_new_sound_starts_behind_a_butterworth_low_pass(audio, transmission, cutoff_hz):
    noise = np.append(0, np.random.default_rng(0).uniform(-0.5, 0.5, RATE))
    audio.clips.add("noise", noise, RATE)
    listener(), wall(transmission=transmission)
    sound = audio.play("noise", at=BEHIND, rolloff=0)
    heard = audio.render(0.1)[DELAY:, 0]
    expected = signal.lfilter(*signal.butter(2, cutoff_hz, fs=RATE), noise) * transmission * CENTRE
    np.testing.assert_allclose(heard, expected[: len(heard)], atol=2e-4)
    assert audio.acoustics.occlusion(sound).cutoff_hz == pytest.approx(cutoff_hz, abs=1)


@pytest.mark.parametrize("hold", ["paused", "muted"])
def test_a_sound_that_gets_its_voice_between_ticks_is_muffled_too(audio, hold):
    listener(), wall(transmission=0.25)
    sound = audio.sound(source())
    held = sound if hold == "paused" else audio.mixer.bus("sfx")
    setattr(held, hold, True)
    for ticks_first in (True, False):
        audio.render(0.1)
        assert audio.acoustics.occlusion(sound) is None
        setattr(held, hold, False)
        audio.render(0.1) if ticks_first else audio.output.push(0.1)
        setattr(held, hold, True)
    assert 0.24 < audio.output.take().max() / (0.5 * CENTRE) < 0.27


def test_a_door_and_the_switch_act_smoothly(audio):
    add_tone(audio, 300)
    listener()
    door, entity = pose(wall((9, 0, -5), transmission=0.1)), source(clip="tone", fade_in=0.02)
    parts = [audio.render(0.2)]
    for target, name, value, gain in [
        (door.position, "x", 0, 0.1 / math.hypot(1, (300 / 494) ** 2)),
        (audio.settings, "occlusion", False, 1),
        (audio.settings, "occlusion", True, 0.1 / math.hypot(1, (300 / 494) ** 2)),
        (door, "position", (9, 0, -5), 1),
    ]:
        setattr(target, name, value)
        parts.append(audio.render(0.6))
        assert parts[-1][-800:].max() == pytest.approx(0.5 * CENTRE * gain, rel=0.01)
        assert 0.2 < parts[-1][1600:2400].max() / (0.5 * CENTRE) < 0.8
        assert (audio.acoustics.occlusion(entity) is not None) == audio.settings.occlusion
    assert not clicks(np.vstack(parts))


def test_not_measured_is_none(audio):
    listener(), wall()
    ticked = [source(spatial=False), source((0, 0, -900), max_distance=10), source(playing=False), wall(), 999]
    ticked += [audio.play("steady"), audio.play("steady", at=BEHIND)]
    audio.update()
    ticked[-1].stop(0)
    assert [audio.acoustics.occlusion(sound) for sound in [*ticked, source()]] == [None] * 8
    with pytest.raises(AudioValueError, match="entity"):
        audio.acoustics.occlusion("door")


@pytest.mark.parametrize("space", [Space3D(), Space3D.panda3d(), TopDown(), SideView()])
def test_random_boxes_agree_with_a_search_through_all_of_them(make_audio, space):
    audio, random = make_audio(space=space), np.random.default_rng(1)
    axes = 3 if isinstance(space, Space3D) else 2
    add_steady(audio)
    size = 30 * space.units_per_metre
    ears, ends, centres = (random.uniform(-size, size, (count, 3)) for count in (2, 200, 300))
    halves = random.uniform(0, 1, (300, 3)) ** 3 * size / (4 if axes == 3 else 20)
    turns = Rotation.from_rotvec(random.normal(0, 2, (300, 3)) * (1 if axes == 3 else (0, 0, 1)))
    transmissions = random.uniform(0.5, 0.99, 300)
    for box in zip(centres, halves, transmissions, turns.as_quat(scalar_first=True), strict=True):
        wall(*box)
    listener(ears[0]), listener(ears[1])
    entities = [source(end) for end in ends]
    audio.update()

    expected = {}
    for entity, end in zip(entities, ends, strict=True):
        start = min(ears, key=lambda ear: math.dist(ear[:axes], end[:axes]))
        a, b = (turns.inv().apply(point - centres)[:, :axes] for point in (start, end))
        low, high = np.sort([(sign * halves[:, :axes] - a) / (b - a) for sign in (-1, 1)], axis=0)
        enter, leave = low.max(axis=1), high.min(axis=1)
        if not ((enter < 1) & (leave > 1)).any():
            solids, reached = [], 0
            for box in sorted(np.flatnonzero((enter > 0) & (enter < leave) & (leave < 1)), key=enter.__getitem__):
                solids.append(min(transmissions[box], 1 if enter[box] > reached else solids.pop()))
                reached = max(reached, leave[box])
            expected[entity] = pytest.approx((len(solids), math.prod(solids)), abs=1e-5)
    heard = {entity: audio.acoustics.occlusion(entity) for entity in expected}
    assert sum(result.walls for result in heard.values()) > 100
    # Passing within a millimetre of an edge may go either way.
    assert sum((result.walls, result.volume_scale) != expected[entity] for entity, result in heard.items()) <= 1


@pytest.mark.parametrize(("size", "origin"), [(32, 0), (0.7, 0), (32, 3000)])
def test_a_wall_of_tiles_is_one_wall_at_any_angle_and_at_its_seams(make_audio, size, origin):
    audio = make_audio(space=TopDown(units_per_metre=size))
    add_steady(audio)
    tiles(itertools.product((origin + 3, origin + 4), range(origin - 150, origin + 150)), size)
    listener((origin * size, origin * size))
    entities = [source(((origin + 6) * size, (origin + y) * size)) for y in np.arange(-120, 120, 1.0)]
    assert set(walls_before(audio, *entities)) == {1}
    assert {audio.acoustics.occlusion(entity).volume_scale for entity in entities} == {0.5}


def test_grazing_is_clear_but_tiles_that_meet_at_a_corner_are_tight(flat):
    listener()
    tiles([(2, 0), (3, 0), (-3, 1), (-2, -3), (-3, -2)])
    along_a_face, past_a_corner, between_corners = source((200, 0)), source((-128, 128)), source((-128, -128))
    assert walls_before(flat, along_a_face, past_a_corner, between_corners) == [0, 0, 1]


def test_a_floor_of_tiles_does_not_block_those_who_stand_on_it(audio):
    for x, z in itertools.product(range(-6, 7), repeat=2):
        wall((x, -0.5, z), (0.5, 0.5, 0.5))
    listener()
    assert walls_before(audio, source((5, 0, 0)), source((4, 0, -4)), source((1, -2, 0))) == [0, 0, 1]


def test_a_box_with_no_thickness_or_no_end_is_a_wall(audio):
    listener(), wall(half_extents=(2, 2)), wall((5, 0, 0), (-1, math.inf, math.inf))
    assert walls_before(audio, source(), source((9, 500, 300)), source((0, 0, 9))) == [1, 1, 0]


def test_a_box_does_not_block_what_is_inside_it_or_on_its_entity(audio):
    ears, radio = listener(), source(offset=(0, 0, -3))
    for entity in (ears, radio):
        esper.add_component(entity, AudioOccluder((1, 1, 1), transmission=0))
    wall((1, 0, 0), (3, 3, 3)), wall((21, 0, 0), (3, 3, 3))
    assert walls_before(audio, radio, source((20, 1, 0)), source((0, 0, 0)), source((0, 0, -20))) == [0, 0, 0, 1]


def test_a_sound_in_or_on_a_wall_is_heard_on_its_open_side(flat):
    listener((16, -20))
    tiles([*((x, 0) for x in range(-20, 20)), (5, 1)])
    set_in, on_this_face, on_that_face, boxed_beyond = (source(at) for at in [(336, 16), (99, 0), (99, 32), (176, 48)])
    assert walls_before(flat, set_in, on_this_face, on_that_face, boxed_beyond) == [0, 0, 1, 1]


def test_more_walls_than_a_ray_can_merge_still_count(flat):
    listener((0, 16)), tiles([(x, 0) for x in range(1, 200, 2)], transmission=0.99)
    entity = source((6500, 16))
    assert walls_before(flat, entity) == [100] and passed(flat) == 0.99**100


@pytest.mark.parametrize("others", [0, 10_000])
def test_every_kind_of_change_is_noticed_on_the_next_tick(flat, others):
    shared = AudioOccluder((16, 16), transmission=0.5)
    for index in range(others):
        esper.create_entity(Transform((index % 100 * 32, 500 + index // 100 * 32)), shared)
    listener()
    entity = source((200, 0))
    assert walls_before(flat, entity) == [0]
    door, box = wall((100, 50), (5, 60)), AudioOccluder((5, 60), transmission=0.5)
    quarter = glm.angleAxis(math.pi / 2, glm.vec3(0, 0, 1))
    assert walls_before(flat, entity) == [1]
    for change, walls in [
        (lambda: setattr(pose(door).position, "y", 70), 0),
        (lambda: setattr(pose(door), "position", (100, 50)), 1),
        (lambda: setattr(pose(door), "rotation", quarter), 0),
        (lambda: setattr(quarter, "z", 0), 1),
        (lambda: esper.add_component(door, box), 1),
        (lambda: setattr(box.half_extents, "y", 10), 0),
        (lambda: setattr(box, "half_extents", (5, 60)), 1),
        (lambda: setattr(box, "transmission", 1), 0),
        (lambda: setattr(box, "transmission", 0), 1),
        (lambda: esper.remove_component(door, Transform), 0),
        (lambda: esper.add_component(door, Transform((100, 0))), 1),
        (lambda: (esper.add_component(door, Transform()), [esper.create_entity(Transform()) for _ in range(9000)]), 0),
        (lambda: esper.add_component(door, Transform((100, 0))), 1),
        (lambda: esper.remove_component(door, AudioOccluder), 0),
        (lambda: esper.add_component(door, shared), 1),
        (lambda: setattr(shared, "transmission", 1), 0),
        (lambda: setattr(shared, "transmission", 0.5), 1),
        (lambda: esper.delete_entity(door), 0),
        (lambda: (esper.clear_dead_entities(), wall((100, 0))), 1),
    ]:
        change()
        assert walls_before(flat, entity) == [walls]
    assert len(esper.get_components(Transform, AudioOccluder)) == others + 1
    esper.clear_database()
    listener()
    assert walls_before(flat, source((0, 900))) == [0]


def test_a_steady_tick_takes_no_memory_for_each_wall(flat):
    listener(), source((900, 900))
    door = pose(tiles(itertools.product(range(1, 101), repeat=2))[0])
    flat.render(0.1)
    tracemalloc.start()
    door.position.x += 1
    esper.create_entity(Transform())
    flat.update()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30_000


def test_walls_stay_in_their_own_world(audio):
    home = esper.current_world
    listener(), source()
    door = pose(wall())
    assert passed(audio) == 0.5
    esper.switch_world("outside")
    listener(), source()
    assert passed(audio) == 1
    door.position = (9, 0, 0)
    wall()
    esper.switch_world(home)
    assert passed(audio) == 1


def test_walls_follow_the_games_own_component(make_audio, caplog):
    @dataclass
    class Body:
        centre: list

    audio = make_audio(space=TopDown(), position=PositionFrom(Body, lambda body: body.centre))
    add_steady(audio)
    listener()
    entity, bodies = source((200, 0)), [Body([50, 0]), Body([100, 90])]
    for body in bodies:
        esper.create_entity(body, AudioOccluder((5, 5), transmission=0.5))
    assert walls_before(audio, entity) == [1]
    bodies[1].centre[1] = 0
    assert walls_before(audio, entity) == [2]
    bodies[0].centre = None
    assert walls_before(audio, entity) == walls_before(audio, entity) == [1]
    assert caplog.text.count("can't be read") == 1
    bodies[0].centre = [50, 0]
    assert walls_before(audio, entity) == [2]


def test_numbers_that_are_not_finite_spoil_nothing(audio, caplog):
    ears = listener()
    source(), source((math.nan, 0, 0))
    wall((math.nan, 0, -3)), wall((math.inf, 0, -3)), wall((0, 0, -3), (math.nan, 1, 1))
    wall(rotation=(math.nan, 0, 0, 0))
    assert passed(audio) == 0.5
    pose(ears).position.x = math.nan
    assert passed(audio) == 0.5
    assert caplog.text.count("AudioOccluder is ignored") == 1


@pytest.mark.parametrize(
    ("answer", "gain", "walls"),
    [(0.3, 0.3, 1), (1, 1, 0), (None, 1, 0), ([], 1, 0), ([0.5, 1, 0.4], 0.2, 2), (np.float32([0.5, 0]), 0, 2)],
)
def test_the_games_raycast_replaces_the_boxes(audio, answer, gain, walls):
    rays = set()
    audio.acoustics.raycast = lambda start, end: rays.add((*start, *end)) or answer
    listener((1, 0, 0)), wall(transmission=0.9)
    entity = source(offset=(0, 1, 0))
    assert passed(audio) == gain and walls_before(audio, entity) == [walls]
    assert rays == {(1, 0, 0, 0, 1, -10)}
    audio.acoustics.raycast = None
    assert passed(audio) == 0.9


def test_rays_go_to_new_sounds_first_and_then_in_turn(flat):
    asked = []
    flat.acoustics.raycast, flat.acoustics.ray_budget = lambda _, end: asked.append(int(end.x)) or 0.5, 4
    listener(), flat.play("steady", loop=True, volume=0.01)
    entities = [source((x, 0), volume=0.01 * (1 + x)) for x in range(10)]
    flat.update()
    assert asked == [9, 8, 7, 6]
    assert [flat.acoustics.occlusion(entity) is None for entity in entities] == [True] * 6 + [False] * 4
    run(flat, 24 / 60)
    assert all(len(set(asked[first : first + 12])) == 10 for first in range(0, 89, 4))
    newcomer = source((50, 0), volume=0.001)
    flat.update()
    assert asked[100] == 50 and len(asked) == 104 and flat.acoustics.occlusion(newcomer).volume_scale == 0.5


@pytest.mark.parametrize("fault", [lambda end: {}[end.z], lambda _: math.nan, lambda _: True, lambda _: [2]])
def test_a_raycast_that_fails_is_logged_once_and_the_rest_plays_on(audio, caplog, fault):
    audio.acoustics.raycast = lambda _, end: fault(end) if end.z < 0 else 0
    listener()
    failing, blocked = pose(entity := source(doppler=0)), source((0, 0, 5))
    run(audio, 0.1, lambda time: setattr(failing.position, "z", -10 - time))
    assert passed(audio) == 1 and caplog.text.count("raycast failed") == 1
    assert audio.acoustics.occlusion(entity) is None and audio.acoustics.occlusion(blocked).factor == 1


@pytest.mark.parametrize(("name", "value"), [("raycast", 3), ("ray_budget", -1), ("ray_budget", 1.5)])
def test_a_bad_setting_names_itself(audio, name, value):
    with pytest.raises(AudioValueError, match=name):
        setattr(audio.acoustics, name, value)
