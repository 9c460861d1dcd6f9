"""Playlists, chains, and joins and loops in real formats."""

import itertools

import esper
import numpy as np
import pytest
from kit.audio_files import tone, write_flac, write_mp3, write_ogg, write_wav
from kit.sounds import DELAY, RATE, run

from audio_ecs import MusicState, Playlist, Track, TrackChanged
from audio_ecs.testing import tone_error_db

NAMES = list("abcd")


def start(audio, names=NAMES, seconds=0.1, **fields):
    """Each track is a constant that tells which it is."""
    for index, name in enumerate(NAMES):
        audio.clips.add(name, np.full((round(seconds * RATE), 2), (index + 1) / 8), RATE)
    playlist = audio.music.add("list", Playlist(list(names), **fields))
    return playlist, esper.create_entity(MusicState("list", crossfade=0))


def heard(frames):
    """A letter for each tenth of a second."""
    return "".join("-abcd"[round(value * 8)] for value in frames[2400::4800, 0])


@pytest.mark.parametrize(("mode", "order"), [("sequential", "abcd--"), ("loop", "abcdab"), ("loop_one", "aaaaaa")])
def test_modes(audio, mode, order):
    start(audio, mode=mode)
    frames, events = run(audio, 0.6)
    levels = np.repeat(["-abcd".index(name) / 8 for name in order], 4800)
    assert np.array_equal(frames[DELAY:, 0], levels[:-DELAY])
    told = "".join(event.track or "-" for event in events if isinstance(event, TrackChanged))
    assert told == "".join(name for name, _ in itertools.groupby(order))


def test_shuffle_is_seeded_fair_and_never_repeats_at_once(make_audio):
    orders = []
    for seed in (1, 1, 2):
        esper.clear_database()
        audio = make_audio(seed=seed)
        start(audio, mode="shuffle")
        orders.append(order := heard(audio.render(6)))
        assert all(sorted(order[lap : lap + 4]) == NAMES for lap in range(0, 60, 4))
        assert all(a != b for a, b in itertools.pairwise(order))
    assert orders[0] == orders[1] != orders[2]


def test_next_and_previous(audio):
    start(audio, seconds=2, mode="loop")
    order = heard(audio.render(0.1))
    for move in ("next", "next", "previous", "previous", "previous"):
        getattr(audio.music, move)()
        order += heard(audio.render(0.1))
    assert order == "abcbad"
    assert heard(audio.render(2))[-2:] == "da"


def test_a_crossfaded_playlist_overlaps_its_tracks(audio):
    start(audio, ["a", "b"], seconds=1, crossfade=0.25)
    frames = audio.render(2)[DELAY:, 0] * 8
    quarter = np.arange(12_000) / 12_000 * np.pi / 2
    assert frames[36_000:48_000] == pytest.approx(np.cos(quarter) + 2 * np.sin(quarter), abs=2e-3)
    assert np.flatnonzero(frames)[-1] == 1.75 * RATE - 1


def test_the_next_track_follows_seeks_pauses_and_edits(audio):
    playlist, entity = start(audio, seconds=0.5)
    order = heard(audio.render(0.1))
    audio.sound(entity).seek(0.3)
    order += heard(audio.render(0.3))
    audio.pause()
    order += heard(audio.render(0.6))
    audio.resume()
    playlist.tracks[2] = "a"
    order += heard(audio.render(0.6))
    audio.sound(entity).stop()
    assert order + heard(audio.render(0.6)) == "aaab------bbbbaa------"


def test_a_missing_file_is_skipped(audio, caplog):
    start(audio, ["lost.ogg", "a", "lost.ogg", "b"], mode="loop")
    assert heard(audio.render(0.6)) == "ababab"
    assert len(caplog.records) == 1


def test_a_playlist_of_missing_files_gives_up(audio):
    start(audio, ["lost.ogg", "gone.ogg"], mode="shuffle")
    audio.render(0.1)
    assert not run(audio, 0.2)[1] and audio.count() == 0


def test_joins_are_on_time_within_one_long_tick(audio):
    start(audio, seconds=0.2, mode="loop")
    audio.update(1.0)
    assert heard(audio.output.take()) == "aabbccddaa"


def test_an_intro_chains_into_a_loop(audio):
    start(audio)
    audio.music.add("intro", Track("c", next="body"))
    audio.music.add("body", Track("b"))
    esper.create_entity(MusicState("intro", crossfade=0))
    assert heard(audio.render(0.5)) == "cbbbb" and audio.music.track == "body"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize(
    ("write", "limit_db"), [(write_wav, -70), (write_flac, -70), (write_ogg, -28), (write_mp3, -28)]
)
def test_a_split_sine_is_joined_and_looped_whole(make_audio, tmp_path, write, limit_db, rate, stream):
    """One sample lost or doubled would leave an error above -15 dB. The lossy limit is the codecs' own."""
    audio, sine = make_audio(assets=tmp_path), np.column_stack([tone(3000, 0.5, rate, 0.3)] * 2)
    for name, part in (("a", sine[:10_007]), ("b", sine[10_007:]), ("whole", sine)):
        write(tmp_path / name, part, rate)
        audio.clips.load(name, stream=stream)
    audio.music.add("list", Playlist(["a", "b"], mode="loop"))
    for track in ("list", "whole"):
        esper.create_entity(MusicState(track, crossfade=0))
        assert tone_error_db(audio.render(1.3)[2000:], 3000) < limit_db
