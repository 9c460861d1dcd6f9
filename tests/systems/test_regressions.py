"""The right results for what random play has found."""

import gc
import warnings
import weakref

import esper
import pytest
from kit.sounds import add_steady, emitter, listener, reasons

import audio_ecs as a
from audio_ecs import AudioError, AudioSource, PositionFrom, Transform


def test_footsteps_are_not_kept_in_a_world_where_nothing_spawns(audio):
    listener()
    walker = esper.create_entity(Transform(), a.Footsteps())
    audio.update()
    audio.footsteps.tread(walker)
    step = weakref.ref(audio.sounds()[0])
    audio.render(3)
    gc.collect()
    assert step() is None


def test_a_loop_that_is_played_again_still_stops_with_the_entity_it_follows(audio):
    entity = listener()
    sound = audio.play("beep", follow=entity, loop=True)
    sound.stop()
    esper.create_entity(Transform())
    audio.render(0.1)
    sound.play()
    esper.delete_entity(entity)
    assert reasons(audio) == [a.EndReason.REMOVED]


def test_a_cue_does_not_keep_an_unloaded_clip(audio):
    clip = weakref.ref(add_steady(audio))
    audio.cues.add("hum", a.Cue(["steady"], max_instances=2))
    audio.play("hum")
    audio.clips.unload("steady")
    audio.render(2)
    gc.collect()
    assert clip() is None


def test_the_shortest_tick_does_not_upset_footsteps(audio):
    transform = Transform()
    esper.create_entity(transform, a.Footsteps())
    steps = 0
    with warnings.catch_warnings(action="error"):
        for dt in [1 / 60, 1e-300, *[1 / 60] * 60]:
            transform.position.x += 1.4 * dt
            audio.update(dt)
            steps += sum(isinstance(event, a.Footstep) for event in audio.events)
    assert steps == 2


def test_a_source_with_crossed_distances_can_be_removed(audio):
    entity, source = emitter((0, 0, 0), "beep", max_distance=2)
    audio.update()
    source.min_distance = 30
    esper.delete_entity(entity)
    assert reasons(audio) == [a.EndReason.REMOVED]


@pytest.mark.parametrize(
    "call",
    [
        lambda audio: audio.sound([]),
        lambda audio: audio.music.remove({}),
        lambda audio: audio.mixer.take_snapshot("calm", 3),
        lambda audio: audio.clips.synthesize("hum", "sine"),
    ],
)
def test_an_argument_of_the_wrong_type_is_an_audio_error(audio, call):
    with pytest.raises(a.AudioValueError):
        call(audio)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda audio, source: setattr(source, "min_distance", 30), "entity 1.*beyond max_distance"),
        (lambda audio, source: source.clip.clear(), "entity 1.*must not be empty"),
        (lambda audio, source: setattr(audio.space, "up", (1, 0, 0)), "right angles"),
    ],
)
def test_what_would_not_load_is_not_saved(audio, spoil, cause):
    spoil(audio, emitter((0, 0, 0), ["beep"], max_distance=2)[1])
    with pytest.raises(a.SceneError, match=cause):
        a.scene_to_data(audio)


def test_a_game_loads_although_some_of_its_sounds_had_failed(make_audio, tmp_path):
    (tmp_path / "damaged.wav").write_bytes(b"RIFF")
    audio = make_audio(assets=tmp_path)
    audio.music.add("theme", a.Track("beep"))
    for name in ("damaged.wav", "theme"):
        esper.create_entity(AudioSource(name))
    assert reasons(audio) == [a.EndReason.FAILED] * 2
    assert len(a.scene_from_data(a.scene_to_data(audio), audio)) == 2


@pytest.mark.parametrize("silence", [lambda audio: audio.stop(fade_out=0), lambda audio: audio.pause()])
def test_stopping_or_pausing_everything_reaches_the_fade_from_before_a_restart(audio, silence):
    sound = audio.play(add_steady(audio), loop=True, fade_out=60)
    audio.render(0.1)
    sound.stop()
    sound.play()
    silence(audio)
    assert not audio.render(0.1)[-1].any()


def test_a_sound_whose_distance_crosses_its_cues_is_saved(audio):
    audio.cues.add("near", a.Cue(["beep"], defaults={"min_distance": 5}))
    audio.play("near", max_distance=2)
    a.scene_from_data(a.scene_to_data(audio), audio)
    assert audio.count() == 1


def test_a_piece_that_is_no_object_is_a_scene_error(audio):
    with pytest.raises(a.SceneError, match="must be an object"):
        a.scene_from_data({"version": 1, "music": {"theme": 3}}, audio)


def test_a_write_that_would_never_be_heard_raises(audio):
    for owner, name in [
        (audio, "volume"),
        (audio.music, "paused"),
        (audio.mixer, "muted"),
        (audio.play("beep"), "pos"),
    ]:
        with pytest.raises(AttributeError, match=name):
            setattr(owner, name, 0)
    with pytest.raises(AudioError, match="times are in seconds"):
        audio.play("beep", fade_ms=500)


def test_a_rectangle_is_not_taken_for_its_corner(make_audio, caplog):
    audio = make_audio(position=PositionFrom(list, lambda rectangle: rectangle))
    listener()
    esper.create_entity([-1, -1, 2, 2], AudioSource("beep"))
    assert not audio.render(0.1).any() and "2 or 3 numbers" in caplog.text


def test_explain_follows_a_fade(audio):
    add_steady(audio)
    rising, falling = audio.play("steady", loop=True, fade_in=2000), audio.play("steady", loop=True)
    falling.fade_to(0, 0.5)
    audio.render(0.1)
    assert "fade-in of 2000 seconds" in audio.explain(rising).reason and audio.explain(falling).audible
    audio.render(0.5)
    assert audio.explain(falling).reason == "its volume is 0"
