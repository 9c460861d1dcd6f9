"""How a write to a source, or through its handle, reaches the mixer."""

import copy
import gc
import math
import pickle
import time
import weakref

import esper
import numpy as np
import pytest
from kit.live import Game, live
from kit.sounds import CENTRE, RATE, add_ramp, add_steady, gains, near, spawn

from audio_ecs import AudioSource, AudioSystem, AudioValueError, Cue, Ducking, OfflineOutput, TopDown
from audio_ecs.components.source import SourceFields


def warmed(audio, source):
    """After a first write, later ones take the short cut."""
    audio.update()
    source.volume = 0.9
    audio.update()
    return source


def test_the_arguments_of_play_are_the_fields_of_a_source():
    assert ["clip", *SourceFields.__annotations__] == list(AudioSource.kinds)


@pytest.mark.parametrize("name", ["volume", "pitch"])
@pytest.mark.parametrize("value", [0.0, 1, -1.0, 64.0, 64.5, 1000.0, 1000.5, math.nan, math.inf, True, np.float32(2)])
def test_the_short_cut_checks_as_any_other_write_does(audio, name, value):
    def outcome(source):
        try:
            setattr(source, name, value)
        except AudioValueError as error:
            return str(error)
        return repr(getattr(source, name))

    add_steady(audio)
    assert outcome(warmed(audio, spawn("steady", loop=True)[1])) == outcome(AudioSource("steady"))


def test_writes_are_still_heard_after_the_table_has_grown(audio):
    add_steady(audio)
    source = warmed(audio, spawn("steady", loop=True)[1])
    for _ in range(3000):
        audio.play("steady", volume=0)
    source.volume = 0.25
    assert gains(audio) == near([0.25 * CENTRE] * 2)


def test_a_copy_is_not_tied_to_the_originals_sound(audio):
    add_steady(audio)
    source = warmed(audio, spawn("steady", loop=True)[1])
    for twin in (copy.copy(source), copy.deepcopy(source), pickle.loads(pickle.dumps(source))):
        assert twin == source and vars(twin).keys() == {"clip", "loop", "spatial", "volume"}
        twin.volume = 0.1
    assert gains(audio) == near([0.9 * CENTRE] * 2)


def test_a_removed_source_no_longer_steers_its_fading_sound_or_any_other(audio):
    add_steady(audio)
    entity, source = spawn("steady", loop=True)
    warmed(audio, source)
    esper.delete_entity(entity, immediate=True)
    audio.render(0.1)
    audio.play("steady", volume=0.5)
    source.volume = 0.1
    assert gains(audio) == near([0.5 * CENTRE] * 2)


def test_a_shared_source_steers_all_its_sounds(audio):
    add_steady(audio)
    source = warmed(audio, spawn("steady", loop=True)[1])
    esper.create_entity(source)
    audio.update()
    source.volume = 0.25
    assert gains(audio) == near([0.5 * CENTRE] * 2)


def test_a_volume_written_with_a_new_clip_leaves_the_old_one_fading_as_it_was(audio):
    add_steady(audio)
    add_steady(audio, "nothing", 0.0)
    source = warmed(audio, spawn("steady", loop=True, fade_out=100)[1])
    source.volume, source.clip = 0.1, "nothing"
    assert gains(audio) == near([0.9 * CENTRE] * 2, 1e-3)


def test_a_virtual_sound_keeps_time_at_a_pitch_written_to_it(audio):
    add_ramp(audio)
    entity, source = spawn("ramp", volume=0.0)
    audio.render(0.5)
    for pitch in (0.5, 2.0):
        source.pitch = pitch
        audio.render(0.5)
    assert audio.sound(entity).virtual and audio.sound(entity).playhead == near(1.75, 0.02)


def test_a_cue_scales_every_volume_that_is_written(audio):
    add_steady(audio)
    audio.cues.add("cue", Cue(["steady"], volume=0.5))
    source = warmed(audio, spawn("cue", loop=True)[1])
    source.volume = 0.5
    assert gains(audio) == near([0.25 * CENTRE] * 2)


@live
def test_more_writes_through_handles_than_are_published_at_once_are_heard_without_a_tick(server):
    recorder, game = server.start().record(), Game()
    game.audio.clips.add("steady", np.full((RATE, 2), 0.01), RATE)
    sounds = [game.audio.play("steady", loop=True) for _ in range(40)]
    game.run(0.1)
    for sound in sounds:
        sound.volume = 0.5
    time.sleep(0.5)
    assert recorder.listen(0.1).max() == near(0.2, 1e-4)


def test_a_closed_system_is_not_kept_alive_by_the_games_constants(make_audio):
    space, ducking = TopDown((800, 600)), Ducking("voice")
    with AudioSystem(OfflineOutput(), space=space) as audio:
        audio.mixer.bus("music").ducking = ducking
        audio.play("beep")
        spawn("beep", loop=True)
        audio.update()
    engine = weakref.ref(audio.engine)
    del audio
    gc.collect()
    assert engine() is None
