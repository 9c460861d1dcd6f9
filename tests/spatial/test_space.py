"""Expected values are from the Web Audio and OpenAL specifications."""

import logging
import math
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from kit.sounds import CENTRE, RATE, add_steady, add_tone, emitter, gains, listener, near, reasons, run
from pyglm import glm

from audio_ecs import AudioListener, AudioSource, AudioValueError, PositionFrom, SideView, Space3D, TopDown, Transform
from audio_ecs.testing import clicks, level_db, pan, pitch_hz


def at_azimuth(degrees, distance=1):
    return distance * math.sin(math.radians(degrees)), 0, -distance * math.cos(math.radians(degrees))


@pytest.fixture
def scene(audio):
    add_steady(audio)
    listener()
    return audio


def loudness(audio):
    return float(np.hypot(*gains(audio)))


@pytest.mark.parametrize(
    ("azimuth", "left", "right"),
    [
        (-90, 1, 0),
        (-45, 0.923880, 0.382683),
        (-30, 0.866025, 0.5),
        (0, 0.707107, 0.707107),
        (30, 0.5, 0.866025),
        (90, 0, 1),
        (135, 0.382683, 0.923880),
        (180, 0.707107, 0.707107),
    ],
)
def test_mono_pan(scene, azimuth, left, right):
    emitter(at_azimuth(azimuth))
    assert gains(scene) == near([left, right])


@pytest.mark.parametrize("azimuth", [-90, -30, 0, 60, 90])
def test_stereo_pan(scene, azimuth):
    scene.clips.add("pair", np.tile([0.1, 0.3], (1000, 1)), RATE)
    emitter(at_azimuth(azimuth), "pair")
    angle = (azimuth + 90 if azimuth <= 0 else azimuth) / 90 * math.pi / 2
    cos, sin = math.cos(angle), math.sin(angle)
    expected = [0.1 + 0.3 * cos, 0.3 * sin] if azimuth <= 0 else [0.1 * cos, 0.3 + 0.1 * sin]
    assert scene.render(0.05)[-1] == near(expected)


def test_pan_ignores_elevation(scene):
    emitter((3, 5, -4))
    assert gains(scene) == near(np.array([0.447214, 0.894427]) * 0.141421)


@pytest.mark.parametrize("position", [(0, 0, 0), (0, 1, 0)])
def test_a_sound_at_or_over_the_listener_is_centred(scene, position):
    emitter(position)
    assert gains(scene) == near([CENTRE, CENTRE])


@pytest.mark.parametrize("size", [1, 7])
def test_turning_the_listener_moves_the_sound(audio, size):
    add_steady(audio)
    ears = listener()
    emitter((0, 0, -1))
    audio.render(0.05)
    esper.component_for_entity(ears, Transform).rotation = glm.angleAxis(math.pi / 2, glm.vec3(0, 1, 0)) * size
    assert gains(audio) == near([0, 1], 1e-3)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"falloff": "linear"}, {0.5: 1, 2: 0.989899, 10: 0.909091, 50: 0.505051, 100: 0, 200: 0}),
        ({"falloff": "linear", "rolloff": 2, "min_distance": 0, "max_distance": 10}, {5: 0.25}),
        ({}, {0.5: 1, 2: 0.5, 10: 0.1, 50: 0.02, 100: 0.01, 125: 0.004, 150: 0}),
        ({"falloff": "exponential", "rolloff": 2}, {0.5: 1, 2: 0.25, 10: 0.01, 50: 0.0004, 100: 0.0001}),
        ({"min_distance": 2}, {2: 1, 8: 0.25, 20: 0.1}),
        ({"min_distance": 200}, {200: 1, 400: 0.5}),
    ],
)
def test_falloff(scene, fields, expected):
    entity, _ = emitter((0, 0, 0), **fields)
    for distance, gain in expected.items():
        esper.component_for_entity(entity, Transform).position.z = -distance
        assert loudness(scene) == near(gain, 2e-6), distance


@pytest.mark.parametrize(("angle", "gain"), [(0, 1), (30, 1), (45, 0.6), (60, 0.2), (180, 0.2)])
def test_cone(scene, angle, gain):
    entity, _ = emitter((0, 0, 1), cone_inner=60, cone_outer=120, cone_outer_volume=0.2)
    esper.component_for_entity(entity, Transform).rotation = glm.angleAxis(math.radians(angle), glm.vec3(0, 1, 0))
    assert loudness(scene) == near(gain, 1e-4)


def test_a_cone_without_an_entity_points_by_direction(scene):
    sound = scene.play("steady", at=(1, 0, 0), loop=True, cone_inner=90, cone_outer=90, direction=(-1, 0, 0))
    assert loudness(scene) == near(1)
    sound.direction.x = 1
    assert loudness(scene) == 0


def test_offset_turns_with_the_entity_and_is_heard_when_edited_in_place(scene):
    entity, source = emitter((0, 0, 0), offset=(0, 0, -2))
    esper.component_for_entity(entity, Transform).rotation = glm.angleAxis(-math.pi / 2, glm.vec3(0, 1, 0))
    assert gains(scene) == near([0, 0.5], 1e-3)
    source.offset.z = 4
    assert gains(scene) == near([0.25, 0], 1e-3)


def doppler_ratio(audio, source_speed, listener_speed, given=False, **fields):
    """Both move along -z; the source starts 60 m behind the listener."""
    add_tone(audio, 1000)
    ears = Transform()
    body = Transform((0, 0, 60))
    esper.create_entity(ears, AudioListener(velocity=(0, 0, -listener_speed) if given else None))
    velocity = (0, 0, -source_speed) if given else None
    esper.create_entity(body, AudioSource("tone", loop=True, velocity=velocity, min_distance=200, **fields))

    def move(time):
        if not given:
            ears.position.z, body.position.z = -listener_speed * time, 60 - source_speed * time

    return pitch_hz(run(audio, 0.6, move)[0][RATE // 10 :]) / 1000


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    ("source", "ears", "ratio"),
    [(30, 0, 1.095755), (-30, 0, 0.919636), (0, -30, 1.087387), (0, 30, 0.912613), (30, 30, 1)],
)
def test_doppler(audio, source, ears, ratio, given):
    assert doppler_ratio(audio, source, ears, given) == near(ratio, 1e-4)


def test_doppler_scales(audio):
    audio.settings.doppler_scale = 4
    assert doppler_ratio(audio, 15, 0, doppler=0.5) == near(1.095755, 1e-4)


def test_supersonic_doppler_is_clamped(audio):
    assert doppler_ratio(audio, 5000, 0, given=True) == near(4, 1e-3)


def instantaneous_ratios(frames, frequency_hz):
    signal = frames[:, 0].astype(float)
    rising = np.flatnonzero((signal[:-1] < 0) & (signal[1:] >= 0))
    crossings = rising + signal[rising] / (signal[rising] - signal[rising + 1])
    return 5 * RATE / (crossings[5:] - crossings[:-5]) / frequency_hz


@pytest.mark.parametrize("jump", [1, 3, 500])
@pytest.mark.parametrize("who", ["source", "listener"])
def test_a_teleport_does_not_bend_the_pitch(audio, jump, who):
    add_tone(audio, 500)
    entities = {"listener": listener(), "source": emitter((0, 0, -5), "tone", min_distance=1000)[0]}
    audio.render(0.2)
    esper.component_for_entity(entities[who], Transform).position.z += jump
    assert instantaneous_ratios(audio.render(0.3), 500) == near(1, 1e-4)


@pytest.mark.parametrize("game_knows_its_frame_time", [True, False])
def test_jittery_frames_do_not_warble(audio, game_knows_its_frame_time):
    add_tone(audio, 500)
    listener()
    body = esper.component_for_entity(emitter((0, 0, -90), "tone", min_distance=1000)[0], Transform)
    moments = np.arange(120) / 60 + np.random.default_rng(0).uniform(-0.004, 0.004, 120)
    for dt in np.diff(moments).tolist():
        body.position.z += 30 * (dt if game_knows_its_frame_time else 1 / 60)
        esper.process(dt)
    cents = 1200 * np.log2(instantaneous_ratios(audio.output.take()[RATE // 2 :], 500) / 1.095755)
    assert abs(cents).max() < (0.5 if game_knows_its_frame_time else 6)


def test_air_absorbs_treble(audio):
    listener()
    losses = {}
    for frequency_hz in (200, 5000):
        add_tone(audio, frequency_hz)
        audio.settings.air_absorption = False
        sound = audio.play("tone", at=(0, 0, -81), loop=True)
        dry = level_db(audio.render(0.2)[-4800:])
        audio.settings.air_absorption = True
        losses[frequency_hz] = level_db(audio.render(0.2)[-4800:]) - dry
        sound.stop()
    assert losses == near({200: 0, 5000: 80 * 20 * math.log10(0.99426)}, 0.05)


def test_3d_can_be_switched_off(scene):
    emitter((500, 0, 0))
    assert loudness(scene) == 0
    scene.settings.spatial = False
    assert gains(scene) == near([CENTRE, CENTRE])


def test_distance_scale(scene):
    emitter((0, 0, -2))
    scene.settings.distance_scale = 5
    assert loudness(scene) == near(0.1)


def test_each_sound_is_heard_once_by_the_nearest_listener(scene):
    second = listener((10, 0, 0))
    emitter((8, 0, 0))
    assert gains(scene) == near([0.5, 0])
    esper.component_for_entity(second, AudioListener).active = False
    assert gains(scene) == near([0, 0.125])


def test_with_no_listener_positioned_sounds_are_silent_and_one_line_says_why(audio, caplog):
    add_steady(audio)
    emitter((0, 0, -1))
    assert not audio.render(0.5).any()
    assert len(caplog.records) == 1
    assert "AudioListener" in caplog.text


def test_one_warning_when_no_source_has_a_position(scene, caplog):
    for _ in range(2):
        esper.create_entity(AudioSource("steady", loop=True, volume=0.5))
        heard = gains(scene)
    assert heard == near([CENTRE, CENTRE])
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "PositionFrom" in caplog.text


def test_a_position_that_is_not_a_number_fails_that_sound_alone(scene, caplog):
    entity, source = emitter((1, 0, 0))
    emitter((-1, 0, 0))
    scene.render(0.05)
    esper.component_for_entity(entity, Transform).position.x = math.nan
    assert reasons(scene) == ["failed"]
    assert gains(scene) == near([1, 0])
    assert not source.playing
    assert len(caplog.records) == 1


def test_the_listener_may_be_a_function(make_audio):
    camera = [0, 0, 0]
    audio = make_audio(listener=lambda: camera)
    add_steady(audio)
    emitter((2, 0, 0))
    assert gains(audio) == near([0, 0.5])
    camera[0] = 6
    assert gains(audio) == near([0.25, 0])
    audio.listener = lambda: Transform((0, 0, 0), audio.space.facing((0, 0, 1)))
    assert gains(audio) == near([0.5, 0], 1e-3)


@pytest.mark.parametrize("space", [TopDown, SideView])
class Test2D:
    @pytest.fixture
    def audio(self, make_audio, space):
        return make_audio(space=space(view=(640, 480)))

    def test_walking_through_a_source_crosses_the_centre_smoothly(self, audio):
        add_tone(audio, 300)
        ears = esper.component_for_entity(listener((-100, 0)), Transform)
        emitter((0, 0, 999), "tone")
        frames, _ = run(audio, 1, lambda time: setattr(ears, "position", (200 * time - 100, 0)))
        pans = [pan(block) for block in np.split(frames, 60)]
        assert pans == near(-(np.arange(60) - 0.5).clip(0) / 60 * 200 / 320 + 100 / 320, 0.005)
        assert clicks(frames[200:]) == []
        assert pitch_hz(frames[: RATE // 3]) == near(300, 0.01)

    def test_all_of_the_screen_is_clearly_audible_and_far_off_it_is_silent(self, audio):
        add_steady(audio)
        listener((320, 240))
        entity, _ = emitter((0, 0))
        assert gains(audio) == near([0.4, 0])
        esper.component_for_entity(entity, Transform).position.x = 2000
        assert loudness(audio) == 0

    def test_resizing_the_view_in_place_is_heard(self, audio):
        add_steady(audio)
        listener()
        emitter((160, 0))
        assert pan(audio.render(0.1)) == near(0.5, 1e-4)
        audio.space.view.x = 1280
        assert pan(audio.render(0.1)[-100:]) == near(0.25, 1e-4)


@pytest.mark.parametrize(("turns", "expected"), [(False, 0), (True, 0.25)])
def test_a_top_down_listener_may_have_a_heading(make_audio, turns, expected):
    audio = make_audio(space=TopDown((800, 600), listener_turns=turns))
    add_steady(audio)
    listener(rotation=audio.space.facing((1, 0)))
    emitter((0, 100))  # down the screen, so to the right of someone who faces right
    assert pan(audio.render(0.1)) == near(expected, 1e-4)


def test_loops_can_have_their_own_default_distances(make_audio):
    audio = make_audio(space=Space3D(min_distance=4, loop_min_distance=2))
    add_steady(audio)
    listener()
    emitter((8, 0, 0))
    emitter((-8, 0, 0), loop=False)
    assert gains(audio) == near([0.5, 0.25])


def test_axes_must_be_at_right_angles():
    with pytest.raises(AudioValueError, match="right angles"):
        Space3D(up=(0, 0, 1))


@dataclass
class Body:
    x: float
    y: float
    facing: tuple = (1, 0)


def test_a_game_keeps_its_own_position_component(make_audio, caplog):
    adapter = PositionFrom(Body, lambda body: (body.x, body.y), facing=lambda body: body.facing)
    audio = make_audio(space=SideView((800, 600)), position=adapter)
    add_steady(audio)
    esper.create_entity(Body(0, 0), AudioListener())
    guard = Body(100, 0)
    entity = esper.create_entity(guard, AudioSource("steady", loop=True, cone_inner=90, cone_outer=90))
    assert loudness(audio) == 0
    guard.facing = (-1, 0)
    assert pan(audio.render(0.1)) == near(0.25, 1e-4)

    esper.remove_component(entity, AudioSource)
    audio.play("steady", follow=entity, loop=True)
    esper.add_component(entity, Body(-200, 0))
    assert pan(audio.render(0.1)[-100:]) == near(-0.5, 1e-4)

    esper.component_for_entity(entity, Body).x = None
    assert reasons(audio) == ["failed"]
    assert "Body" in caplog.text


# What Panda3D 1.10 reports for a node after set_hpr(40, 25, -70), and Ursina 7.0 for Entity(rotation=(25, 40, -70)).
POSES = {
    "panda3d": (
        (0.793965, 0.358129, -0.46557, 0.156868),
        (0.517274, -0.084374, 0.851651),
        (-0.582563, 0.694272, 0.422618),
    ),
    "ursina": (
        (-0.793965, -0.358129, -0.156868, -0.46557),
        (0.517274, 0.851651, 0.084374),
        (0.582563, -0.422618, 0.694272),
    ),
}


@pytest.mark.parametrize("library", POSES)
def test_presets_agree_with_the_libraries_own_right_and_forward(make_audio, library):
    rotation, right, forward = POSES[library]
    audio = make_audio(space=getattr(Space3D, library)())
    add_steady(audio)
    listener(rotation=rotation)
    emitter(glm.vec3(right) * 0.5 + glm.vec3(forward) * 0.75**0.5)
    assert gains(audio) == near([0.5, 0.866025], 1e-4)
