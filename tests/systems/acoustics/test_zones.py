"""Reverb zones on entities: which room the listener is in, and what is sent to it."""

from dataclasses import dataclass

import esper
import numpy as np
import pytest
from kit.reverb_measures import band, decay_time
from kit.sounds import RATE, add_tone, emitter, listener, run
from pyglm import glm

from audio_ecs import AudioListener, AudioValueError, PositionFrom, ReverbZone, SideView, TopDown, Transform
from audio_ecs.testing import clicks, level_db

HALL, SMALL_ROOM, CAVE = 3.92, 0.40, 2.91  # the decay times of the standard EFX environments
FAR = (100, 0, 0)


def zone(preset="hall", position=(0, 0, 0), rotation=(1, 0, 0, 0), **fields):
    component = ReverbZone(preset, **{"inner_radius": 5, "outer_radius": 15, **fields})
    return esper.create_entity(Transform(position, rotation), component), component


def pose(entity):
    return esper.component_for_entity(entity, Transform)


def wet_at(audio, *positions):
    return [audio.acoustics.reverb_at(position).wet for position in positions]


def clap(audio, seconds=0.5, **fields):
    """What is heard after a click has passed."""
    audio.clips.add("click", np.eye(1, 100)[0] / 2, RATE)
    audio.render(0.1)
    audio.play("click", **fields)
    return audio.render(seconds)[200:]


def test_a_sphere_is_full_inside_and_fades_to_its_outer_radius_before_any_tick(audio):
    zone(position=(10, 0, 0))
    points = (10, 0, 0), (10, 5, 0), (10, 0, 7.5), (16, 8, 0), (25, 0, 0), FAR
    assert wet_at(audio, *points) == pytest.approx([1, 1, 0.75, 0.5, 0, 0])
    assert audio.acoustics.reverb_at((20, 0, 0)).decay_time == HALL


def test_a_box_turns_with_its_entity_and_fades_from_its_surface(audio):
    turn = glm.angleAxis(glm.radians(30), glm.vec3(0, 1, 0))
    zone(position=(1, 2, 3), rotation=turn * 3, half_extents=(10, 1, 2), inner_radius=0, outer_radius=10)
    points = [
        glm.vec3(1, 2, 3) + turn * glm.vec3(local) for local in [(9.9, 0.9, -1.9), (12, 0, 0), (-13, 0, 6), (0, 12, 0)]
    ]
    assert wet_at(audio, *points) == pytest.approx([1, 0.8, 0.5, 0], abs=1e-5)


@pytest.mark.parametrize("space", [TopDown, SideView])
def test_in_2d_z_is_ignored_and_a_box_takes_two_numbers(make_audio, space):
    audio = make_audio(space=space())
    quarter = glm.angleAxis(glm.radians(90), glm.vec3(0, 0, 1))
    zone(position=(0, 0, 50), rotation=quarter, half_extents=(100, 10), inner_radius=0, outer_radius=0)
    zone(position=(500, 0, -70))
    assert wet_at(audio, (0, 99), (9, -99, 900), (11, 0), (500, 10, 3)) == pytest.approx([1, 1, 0, 0.5])


def test_a_higher_priority_covers_a_lower_one_as_far_as_it_reaches(audio):
    zone("hall", inner_radius=50, outer_radius=60)
    zone("small_room", priority=1)
    zone("none", (0, 30, 0), priority=2)
    decays = [audio.acoustics.reverb_at((x, 0, 0)).decay_time for x in (0, 10, 20)]
    assert decays == pytest.approx([SMALL_ROOM, (SMALL_ROOM + HALL) / 2, HALL])
    assert wet_at(audio, (10, 0, 0), (0, 30, 0), (0, 40, 0)) == pytest.approx([1, 0, 0.5])


def test_equal_priorities_share_by_weight(audio):
    zone("hall")
    zone("cave", (12.5, 0, 0))
    room = audio.acoustics.reverb_at((5, 0, 0))
    assert (room.wet, room.decay_time) == pytest.approx((1, (HALL + 0.75 * CAVE) / 1.75))


def test_the_listeners_room_is_heard_wherever_the_source_is(audio):
    ears = listener()
    zone("small_room")
    assert decay_time(clap(audio, 1, at=(0, 0, -30)), RATE) == pytest.approx(SMALL_ROOM, rel=0.1)
    pose(ears).position = FAR
    audio.render(1)
    assert not clap(audio, at=(0, 0, 0)).any()


def test_halfway_out_the_room_is_6_db_down(audio):
    ears = listener()
    zone("small_room")
    inside = level_db(clap(audio, 1))
    pose(ears).position.x = 10
    assert level_db(clap(audio, 1)) - inside == pytest.approx(-6.02, abs=0.3)


def test_several_listeners_hear_the_mean_of_their_rooms(audio):
    zone("small_room")
    zone("small_room", FAR, decay_time=1.2)
    assert not clap(audio).any()
    listener(), listener(FAR)
    assert decay_time(clap(audio, 1.2), RATE) == pytest.approx(0.8, rel=0.1)


def test_walking_in_and_out_holds_the_dry_level_and_leaves_a_tail(make_audio):
    def walk(preset):
        esper.switch_world(preset)
        audio = make_audio()
        add_tone(audio, 200, amplitude=0.2)
        ears = pose(listener((20, 0, 0)))
        zone(preset)
        audio.play("tone", loop=True, fade_in=0.05, pan=-1)
        return run(audio, 2, lambda time: setattr(ears, "position", (20 - 30 * time, 0, 0)))[0]

    dry, both = walk("none"), walk("hall")
    assert not clicks(both)
    # The walk enters at 1/6 s, and the hall's first reflection takes 20 ms more.
    assert np.array_equal(both[: int(0.185 * RATE)], dry[: int(0.185 * RATE)])
    assert not dry[:, 1].any() and level_db(both[-RATE // 10 :, 1]) > -60


def test_the_dry_sound_is_the_same_in_a_room(audio):
    audio.clips.add("click", np.eye(1, 100)[0] / 2, RATE)
    listener()
    zone()
    audio.play("click", at=(0, 0, -2))
    assert audio.render(0.015).max(axis=0) == pytest.approx([0.5 * 0.5 * 0.5**0.5] * 2)


@pytest.mark.parametrize(("bus", "wet"), [("sfx", True), ("music", False), ("ui", False)])
def test_music_and_ui_are_dry_unless_a_source_asks(audio, bus, wet):
    listener(), zone("small_room")
    assert clap(audio, 1.5, bus=bus).any() == wet
    assert clap(audio, bus=bus, reverb_send=1).any()


def test_send_distance_and_buses_scale_the_wet_sound(audio):
    listener(), zone("small_room", late_level=0)
    full, sfx = level_db(clap(audio)), audio.mixer.bus("sfx")
    assert level_db(clap(audio, reverb_send=0.5)) - full == pytest.approx(-6.02, abs=0.05)
    assert level_db(clap(audio, at=(0, 0, -4))) - full == pytest.approx(-12.04, abs=0.05)
    sfx.volume = sfx.user_volume = audio.mixer.bus("master").volume = 0.5
    assert level_db(clap(audio)) - full == pytest.approx(-18.06, abs=0.05)
    sfx.muted = True
    assert level_db(clap(audio)) < -150


def test_the_switch_ends_even_a_long_tail_without_a_click(audio):
    add_tone(audio, 200, amplitude=0.2)
    listener(), zone(decay_time=20)
    audio.play("tone", loop=True, fade_in=0.05, pan=-1)
    on = audio.render(1)
    audio.settings.reverb = False
    off = audio.render(1)
    audio.settings.reverb = True
    again = audio.render(1)
    assert not clicks(np.vstack([on, off, again]))
    assert level_db(off[int(0.3 * RATE) :, 1]) < -100 < -50 < level_db(again[RATE // 2 :, 1])


def test_the_switch_needs_no_tick_and_reaches_a_tail_left_behind(audio):
    ears = listener()
    zone(decay_time=20)
    clap(audio)
    pose(ears).position = FAR
    assert level_db(audio.render(0.3)) > -80
    audio.settings.reverb = False
    audio.output.push(0.4)
    assert level_db(audio.output.take()[-1000:]) < -140


def test_every_field_is_live(audio):
    listener((10, 0, 0))
    entity, room = zone("small_room", inner_radius=1, outer_radius=2)
    assert not clap(audio).any()
    room.half_extents = (1, 1, 1)
    room.half_extents.z = 20
    assert not clap(audio).any()
    pose(entity).rotation *= glm.angleAxis(glm.radians(90), glm.vec3(0, 1, 0))
    assert decay_time(clap(audio, 1), RATE) == pytest.approx(SMALL_ROOM, rel=0.1)
    room.decay_time = 1
    audio.render(0.4)
    assert decay_time(clap(audio, 1.3), RATE) == pytest.approx(1, rel=0.1)
    room.half_extents, room.inner_radius = None, 12  # past the outer radius, as when the two are set in turn
    assert wet_at(audio, (11, 0, 0), (13, 0, 0)) == [1, 0]
    pose(entity).position.y += 50
    assert wet_at(audio, (0, 0, 0), (0, 50, 0)) == [0, 1]
    esper.delete_entity(entity)
    assert wet_at(audio, (0, 50, 0)) == [0]


def test_each_world_has_its_own_zones(audio):
    home = esper.current_world
    listener(), zone("small_room")
    assert clap(audio, 1.5).any()
    esper.switch_world("menu")
    listener()
    assert wet_at(audio, (0, 0, 0)) == [0] and not clap(audio).any()
    zone("cave")
    audio.render(0.1)
    esper.switch_world(home)
    esper.delete_world("menu")
    assert decay_time(clap(audio, 1), RATE) == pytest.approx(SMALL_ROOM, rel=0.1)
    esper.clear_database()
    assert wet_at(audio, (0, 0, 0)) == [0]


def test_a_zone_follows_the_games_own_component(make_audio):
    @dataclass
    class Body:
        centre: list
        heading: tuple = (0, -1)

    audio = make_audio(space=TopDown(), position=PositionFrom(Body, lambda b: b.centre, facing=lambda b: b.heading))
    body = Body([300, 0])
    esper.create_entity(body, ReverbZone("small_room", inner_radius=0, outer_radius=0, half_extents=(10, 100)))
    esper.create_entity(Body([0, 0]), AudioListener())
    body.centre[0] = 90
    assert not clap(audio).any()
    body.heading = (1, 0)
    assert clap(audio).any()


def test_the_right_one_of_a_thousand_zones_is_found(audio):
    for index in range(1000):
        zone(position=(40 * index, 0, 0), decay_time=1 + index / 100)
    assert audio.acoustics.reverb_at((40 * 777, 1, 0)).decay_time == pytest.approx(8.77)


def test_a_zone_that_is_nowhere_is_logged_once_and_spoils_nothing(audio, caplog):
    audio.clips.add("noise", band(np.random.default_rng(0).normal(0, 0.1, RATE), 200, 900, RATE), RATE)
    listener(), emitter((0, 0, -1), "noise")
    esper.create_entity(ReverbZone("cave", inner_radius=1, outer_radius=2))
    zone("cave", (np.nan, 0, 0)), zone("cave", half_extents=(np.nan, 1, 1)), zone("small_room")
    assert np.isfinite(audio.render(0.2)).all()
    assert audio.acoustics.reverb_at((0, 0, 0)).decay_time == SMALL_ROOM
    assert [caplog.text.count(cause) for cause in ("has no position", "not finite")] == [1, 1]
    with pytest.raises(AudioValueError, match="finite"):
        audio.acoustics.reverb_at((np.nan, 0))


@pytest.mark.parametrize("other_bus", [False, True])
def test_muting_all_that_fed_the_tail_ends_it(audio, other_bus):
    listener()
    esper.create_entity(Transform(), ReverbZone("hall", inner_radius=20, outer_radius=30))
    for bus in ("sfx", "ambient")[: 1 + other_bus]:
        audio.play("gunshot", at=(1, 0, 0), bus=bus)
    audio.render(0.5)
    audio.mixer.bus("sfx").muted = True
    assert (level_db(audio.render(1)[-9600:]) > -80) == other_bus
    audio.play("gunshot", at=(1, 0, 0), bus="voice")
    assert level_db(audio.render(2)[-9600:]) > -80


def test_a_sound_on_another_bus_just_after_a_mute_has_its_reverb(audio):
    listener()
    esper.create_entity(Transform(), ReverbZone("hall", inner_radius=20, outer_radius=30))
    audio.render(0.5)
    audio.play("gunshot", at=(1, 0, 0), bus="voice")
    usual = level_db(audio.render(1.2)[-9600:])
    audio.render(5)
    audio.play("gunshot", at=(1, 0, 0), volume=0.01)
    audio.render(0.5)
    audio.mixer.bus("sfx").muted = True
    audio.render(0.1)
    audio.play("gunshot", at=(1, 0, 0), bus="voice")
    assert level_db(audio.render(1.2)[-9600:]) == pytest.approx(usual, abs=2)


@pytest.mark.parametrize(("fading", "seconds"), [("music", 9), ("sfx", 0.2)])
def test_a_fade_does_not_keep_a_muted_tail_ringing(audio, fading, seconds):
    listener()
    esper.create_entity(Transform(), ReverbZone("hall", inner_radius=20, outer_radius=30))
    audio.mixer.bus(fading).volume = 0
    audio.mixer.take_snapshot("quiet", [fading])
    audio.mixer.bus(fading).volume = 1
    audio.play("gunshot", at=(1, 0, 0))
    audio.render(0.3)
    audio.mixer.restore_snapshot("quiet", seconds)
    audio.mixer.bus("sfx").muted = fading != "sfx"
    assert level_db(audio.render(0.8)[-9600:]) < -100
