import copy
import dataclasses
import math

import esper
import pytest
from kit.sounds import CENTRE, add_steady, endings, gains, listener, near, run, spawn
from pyglm import glm

from audio_ecs import AudioError, AudioSource, Falloff, OfflineOutput, Transform
from audio_ecs.testing import pan


def test_played_sounds_overlap(audio):
    add_steady(audio, value=0.1)
    for _ in range(3):
        audio.play("steady")
    assert audio.render(0.1)[-1] == near([0.3 * CENTRE] * 2)


def test_a_one_shot_outlives_the_entity_it_follows_and_a_loop_stops_with_it(audio):
    add_steady(audio)
    listener()
    body = Transform((1, 0, 0))
    entity = esper.create_entity(body)
    loop = audio.play("steady", follow=entity, loop=True, volume=0.5)
    once = audio.play("steady", follow=entity, volume=0.25)
    assert gains(audio) == near([0, 0.75])
    body.position.x = -2
    esper.delete_entity(entity)
    assert endings(audio) == [(loop, "removed")]
    body.position.x = 50
    assert gains(audio) == near([0.125, 0])
    assert endings(audio, 1) == [(once, "finished")]


def test_a_played_sound_can_be_moved_and_copies_its_position(audio):
    add_steady(audio)
    listener()
    position = glm.vec3(1, 0, 0)
    sound = audio.play("steady", at=position, loop=True)
    position.x = 9
    assert gains(audio) == near([0, 1])
    sound.at = (-2, 0)
    assert gains(audio) == near([0.5, 0])


def test_groups_pause_resume_stop_and_count(audio):
    add_steady(audio, value=0.01, seconds=10)
    audio.mixer.add_bus("birds", "ambient")
    audio.play("steady", volume=1, pan=-1)
    audio.play("steady", volume=2, pan=-1, loop=True)
    spawn("steady", volume=4, pan=-1, loop=True, bus="birds")

    def heard():
        return round(float(audio.render(0.05)[-1, 0]) * 100)

    assert heard() == 7
    assert (audio.count(), audio.count("ambient"), audio.count(loops_only=True), audio.count("ui")) == (3, 1, 2, 0)
    audio.pause("ambient")
    assert heard() == 3
    audio.pause()
    audio.play("steady", volume=8, pan=-1, bus="ui")
    assert heard() == 8
    audio.resume(loops_only=True)
    assert heard() == 14
    audio.resume()
    audio.stop(loops_only=True)
    assert heard() == 9
    audio.stop()
    assert (heard(), audio.count()) == (0, 0)


def test_stopping_everything_reaches_a_source_that_no_tick_has_seen(audio):
    add_steady(audio)
    spawn("steady", loop=True)
    audio.stop()
    assert not audio.render(0.1).any()


def test_stopping_late_twice_or_after_reuse_touches_nothing_else(audio):
    add_steady(audio, seconds=1 / 60)
    first = audio.play("steady")
    _, events = run(audio, 1 / 60)
    first.stop()
    second = audio.play("steady", loop=True)
    for call in (first.stop, first.pause, lambda: first.seek(1), lambda: first.fade_to(0, 0)):
        call()
    first.volume = 0
    assert [(event.sound, event.reason) for event in events] + endings(audio) == [(first, "finished")]
    assert gains(audio) == near([CENTRE, CENTRE])
    assert (first.playhead, first.active, second.active) == (0, False, True)


def test_events_go_through_esper_and_a_handler_may_close_the_system(audio):
    add_steady(audio, seconds=0.05)
    heard = []

    def on_end(event):
        heard.append(event.sound)
        audio.close()

    esper.set_handler("sound_ended", on_end)
    sound = audio.play("steady")
    run(audio, 0.2)
    assert heard == [sound]


def test_after_close_nothing_plays_and_nothing_raises(audio):
    add_steady(audio)
    entity, source = spawn("steady", loop=True)
    sound = audio.play("steady")
    audio.render(0.1)
    audio.close()
    late = audio.play("steady")
    source.playing = True
    for handle in (sound, late, audio.sound(entity)):
        handle.restart()
        handle.seek(0.1)
        handle.stop()
    audio.mixer.bus("sfx").volume = 0.5
    audio.pause()
    audio.clips.unload("steady")
    esper.process(0.1)
    audio.close()
    assert not audio.render(0.1).any()
    assert (late.playing, audio.stats.total_voices, audio.stats.device.state) == (False, 0, "closed")


@pytest.mark.parametrize("fields", [{"clip": "absent.wav"}, {"clip": "steady", "bus": "sxf"}])
def test_one_bad_source_fails_with_an_event_and_a_log_line_while_the_rest_plays(audio, caplog, fields):
    add_steady(audio)
    spawn("steady", loop=True)
    bad = [spawn(**fields)[1] for _ in range(3)]
    frames, events = run(audio, 0.2)
    assert frames[-1] == near([0.5 * CENTRE] * 2)
    assert [event.reason for event in events] == ["failed"] * 3
    assert [*fields.values()][-1] in events[0].error
    assert len(caplog.records) == 1
    assert not any(source.playing for source in bad)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clip": "absent.wav"}, "absent.wav"),
        ({"clip": None}, "clip must be a path or a name"),
        ({"clip": []}, "must not be empty"),
        ({"volme": 1}, "did you mean 'volume'"),
        ({"volume": math.nan}, "volume must be a finite number"),
        ({"pitch": -1}, "pitch must be at least 0"),
        ({"priority": 256}, "from 0 to 255"),
        ({"loop": "yes"}, "True or False"),
        ({"falloff": "liner"}, "did you mean 'linear'"),
        ({"bus": "musik"}, "did you mean 'music'"),
        ({"min_distance": 5, "max_distance": 2}, "beyond max_distance"),
        ({"at": (1,)}, "2 or 3 numbers"),
        ({"at": (1, math.inf)}, "finite"),
        ({"follow": 99}, "doesn't exist"),
    ],
)
def test_a_bad_call_raises_and_leaves_nothing_behind(audio, arguments, message):
    with pytest.raises(AudioError, match=message):
        audio.play(**{"clip": "beep", **arguments})
    assert endings(audio) == []
    assert audio.stats.total_voices == 0


def test_a_bad_write_raises_at_that_line_and_keeps_the_value():
    source, transform = AudioSource("a", volume=0.5), Transform()
    for target, name, value in [(source, "volume", "loud"), (source, "lop", True), (transform, "position", None)]:
        with pytest.raises(AudioError, match=name):
            setattr(target, name, value)
    assert (source, transform) == (AudioSource("a", volume=0.5), Transform())


def test_components_are_plain_dataclasses_even_while_playing(audio):
    _, source = spawn("beep", falloff="Linear", offset=[1, 2])
    audio.render(0.02)
    twin = copy.deepcopy(source)
    assert twin == source == dataclasses.replace(source)
    assert source.falloff is Falloff.LINEAR
    assert repr(source).startswith("AudioSource(clip='beep', volume=1.0")
    twin.playing = False
    assert pan(audio.render(0.02)) == near(0)
    assert audio.count() == 1
    assert Transform().position is not Transform().position


def test_offline_ticks_do_not_drift(make_audio):
    audio = make_audio(OfflineOutput(44_100))
    for _ in range(1440):
        esper.process(1 / 144)
    esper.process()
    assert len(audio.output.take()) == 441_000 + 735
    assert audio.output.take().shape == (0, 2)
    with pytest.raises(AudioError, match="seconds"):
        esper.process(16)
