"""MusicState: fades, adoption, worlds, tempo and what the game can read."""

import esper
import numpy as np
import pytest
from kit.sounds import DELAY, RATE, add_ramp, add_steady, heard_time, run

from audio_ecs import (
    AudioError,
    Bar,
    Beat,
    EndReason,
    MusicLevel,
    MusicState,
    Score,
    SoundEnded,
    Stem,
    TempoChange,
    Track,
    TrackChanged,
)
from audio_ecs.testing import clicks, onsets


def add_sides(audio, seconds=4.0):
    """Constants on the left and on the right, so that each channel reads as one track's gain."""
    for name, frame in (("left", [0.5, 0]), ("right", [0, 0.5])):
        audio.clips.add(name, np.tile(frame, (round(seconds * RATE), 1)), RATE)


def play(track, **fields):
    state = MusicState(track, **fields)
    return esper.create_entity(state), state


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def test_music_fades_in_crossfades_and_fades_out_at_equal_power(audio):
    add_sides(audio)
    _, state = play("left", crossfade=1)
    quarter = np.arange(RATE - DELAY) / RATE * np.pi / 2
    assert audio.render(1.5)[DELAY:RATE, 0] * 2 == pytest.approx(np.sin(quarter), abs=1e-3)
    state.track = "right"
    frames = audio.render(1.5)[DELAY:RATE] * 2
    assert frames == pytest.approx(np.column_stack([np.cos(quarter), np.sin(quarter)]), abs=1e-3)
    assert audio.music.track == "right" and audio.count() == 1
    state.track = None
    assert audio.render(1.1)[DELAY:RATE, 1] * 2 == pytest.approx(np.cos(quarter), abs=1e-3)
    assert audio.music.track is None and audio.count() == 0


def test_changes_in_mid_fade_keep_the_power_level(audio):
    names = {"a": 200, "b": 300, "c": 500}
    for name, hz in names.items():
        audio.clips.add(name, 0.3 * np.sin(2 * np.pi * hz * np.arange(RATE) / RATE), RATE)
    _, state = play("a", crossfade=0)
    frames = [audio.render(0.2)]
    state.crossfade = 1
    for name, seconds in (("b", 0.4), ("c", 0.3), ("a", 0.2), ("c", 0.5), ("b", 1.2)):
        state.track = name
        frames.append(audio.render(seconds))
    frames = np.concatenate(frames)[4800:]
    assert (frames.reshape(-1, 2400 * 2) ** 2).mean(axis=1) == pytest.approx(0.3**2 / 4, rel=0.01)
    assert not clicks(frames) and audio.count() == 1


def test_going_back_in_mid_fade_does_not_restart_the_track(audio):
    add_ramp(audio)
    add_steady(audio, value=0)
    _, state = play("ramp", crossfade=0.5)
    audio.render(1)
    state.track = "steady"
    audio.render(0.25)
    state.track = "ramp"
    assert heard_time(audio.render(1)) == pytest.approx(2.25, abs=1e-4)
    assert audio.music.track == "ramp"


def test_pause_holds_a_crossfade_and_volume_is_live(audio):
    add_sides(audio)
    _, state = play("left", crossfade=0)
    audio.render(0.1)
    state.track, state.crossfade = "right", 1
    audio.render(0.25)
    state.paused = True
    assert not audio.render(1)[1000:].any()
    assert audio.music.position == pytest.approx(0.25, abs=0.002)
    state.paused, state.volume = False, 0.5
    assert audio.render(0.25)[-1] == pytest.approx([0.25 * 0.5**0.5] * 2, abs=1e-3)


@pytest.mark.parametrize("gap", [0, 0.3])
def test_a_new_state_adopts_the_running_track(audio, gap):
    add_ramp(audio)
    play("ramp", crossfade=0.5)
    audio.render(1)
    esper.clear_database()
    audio.render(gap)
    entity, _ = play("ramp", crossfade=0.5)
    assert heard_time(audio.render(1)) == pytest.approx(2 + gap, abs=1e-4)
    assert audio.count() == 1 and audio.sound(entity).playhead == pytest.approx(2 + gap)


def test_the_newest_state_is_heard_and_the_older_resumes_after_it(audio):
    add_ramp(audio)
    add_steady(audio, value=0)
    play("ramp", crossfade=0)
    audio.render(1)
    boss, _ = play("steady", crossfade=0)
    assert not audio.render(1)[1000:].any()
    esper.delete_entity(boss)
    assert heard_time(audio.render(0.5)) == pytest.approx(1.5, abs=1e-4)


def test_a_menu_world_keeps_the_music_unless_it_has_its_own(audio):
    add_ramp(audio)
    add_steady(audio, value=0)
    level = esper.current_world
    play("ramp", crossfade=0)
    audio.render(1)
    esper.switch_world("menu")
    assert heard_time(audio.render(0.5)) == pytest.approx(1.5, abs=1e-4)
    play("steady", crossfade=0)
    assert not audio.render(1)[1000:].any()
    esper.switch_world(level)
    assert heard_time(audio.render(0.5)) == pytest.approx(2, abs=1e-4)


def test_states_on_two_buses_both_play_and_are_never_stolen(make_audio):
    audio = make_audio(max_voices=1)
    add_sides(audio)
    add_steady(audio, value=0)
    play("left", crossfade=0)
    play("right", crossfade=0, bus="ambient")
    for _ in range(3):
        audio.play("steady", priority=255)
    assert audio.render(0.1)[-1] == pytest.approx([0.5, 0.5])
    assert (audio.music.track, audio.music.on("ambient").track) == ("left", "right")


def test_stopped_or_finished_music_stays_so_until_asked(audio):
    add_steady(audio, seconds=0.2)
    _, state = play("steady", crossfade=0, loop=False)
    frames, events = run(audio, 0.5)
    assert np.count_nonzero(frames[:, 0]) == 0.2 * RATE
    assert [event.track for event in of_kind(events, TrackChanged)] == ["steady", None]
    state.loop = True
    audio.music.restart()
    assert audio.render(0.5)[-1].all()
    audio.stop()
    assert not audio.render(0.5)[1000:].any()


def test_a_missing_track_fails_once_and_the_old_one_fades(audio, caplog):
    add_steady(audio)
    entity, state = play("steady", crossfade=0.1)
    audio.render(0.2)
    state.track = "nowhere.ogg"
    frames, events = run(audio, 0.5)
    (failure,) = [event for event in of_kind(events, SoundEnded) if event.reason is EndReason.FAILED]
    assert "nowhere.ogg" in failure.error and failure.entity == entity
    assert len(caplog.records) == 1 and not frames[-1].any()
    with pytest.raises(AudioError, match=r"nowhere\.ogg"):
        audio.music.add("theme", Track("nowhere.ogg"))


def test_a_tracks_loop_points_and_edits_are_heard(audio):
    add_ramp(audio)
    track = audio.music.add("theme", Track("ramp", loop_start=1, loop_end=2))
    play("theme", crossfade=0)
    assert heard_time(audio.render(3.5)) == pytest.approx(1.5, abs=1e-4)
    assert audio.music.position == pytest.approx(1.499, abs=1e-4)
    track.loop_end = 3
    assert heard_time(audio.render(1)) == pytest.approx(2.5, abs=1e-4)
    track.volume, track.bpm = 0.5, 60
    assert audio.render(0.25)[-1, 0] == pytest.approx(0.275 / 2, abs=1e-3)
    assert audio.music.beat == pytest.approx(2.749, abs=1e-4)
    audio.music.remove("theme")
    assert not audio.render(0.2)[1000:].any() and not audio.music.pieces


def test_beats_and_bars_carry_their_clock_time_through_loops_and_tempo_changes(audio):
    add_ramp(audio)
    changes = [TempoChange(2.1, 240, beats_per_bar=3)]
    audio.music.add(
        "theme", Track("ramp", bpm=120, first_beat=0.1, tempo_changes=changes, loop_start=1.1, loop_end=3.1)
    )
    audio.render(1)
    play("theme")
    events = run(audio, 4.2, dt=1 / 47)[1]
    beats = of_kind(events, Beat)
    assert [beat.time - 1 for beat in beats] == pytest.approx([0.1, 0.6, 1.1, 1.6, 2.1, 2.35, 2.6, 2.85, 3.1, 3.6, 4.1])
    assert [beat.beat for beat in beats] == [0, 1, 2, 3, 4, 5, 6, 7, 2, 3, 4]
    assert [(bar.bar, round(bar.time - 1, 6)) for bar in of_kind(events, Bar)] == [
        (0, 0.1),
        (1, 2.1),
        (2, 2.85),
        (1, 4.1),
    ]


def test_beats_that_fall_on_ticks_come_once_each_across_a_pause_and_a_seek(audio):
    add_ramp(audio)
    audio.music.add("theme", Track("ramp", bpm=120))
    entity, state = play("theme")
    events = run(audio, 1)[1]
    state.paused = True
    events += run(audio, 0.5)[1]
    state.paused = False
    events += run(audio, 0.75)[1]
    audio.sound(entity).seek(3.4)
    events += run(audio, 0.75)[1]
    assert [(beat.beat, round(beat.time, 4)) for beat in of_kind(events, Beat)] == [
        (0, 0), (1, 0.5), (2, 1.5), (3, 2), (7, 2.35), (0, 2.85)
    ]  # fmt: skip


def test_the_position_allows_for_the_players_latency(audio):
    add_ramp(audio)
    play("ramp")
    audio.render(2)
    audio.settings.latency_offset = 0.1
    assert audio.music.position == pytest.approx(2 - 0.1 - DELAY / RATE)


@pytest.mark.parametrize(("sync", "seconds"), [("now", 0.7), ("beat", 1.2), ("bar", 2.4), ("track_end", 4)])
def test_a_transition_starts_on_its_sample(audio, sync, seconds):
    add_sides(audio)
    audio.music.add("calm", Track("left", bpm=100))
    audio.music.add("score", Score({"exploration": "calm", "combat": MusicLevel("right", crossfade=0, sync=sync)}))
    _, state = play("score", crossfade=0)
    first = audio.render(0.7)
    state.level = "combat"
    frames = np.concatenate([first, audio.render(4)])
    at = round(seconds * RATE) + DELAY
    assert onsets(frames[:, 1]) == [at]
    assert frames[at - 1, 0] == 0.5 and not frames[at + 400 :, 0].any()


def test_a_transition_can_be_taken_back_before_its_bar(audio):
    add_sides(audio)
    audio.music.add("calm", Track("left", bpm=100))
    _, state = play("calm", crossfade=0, sync="bar")
    audio.render(0.5)
    state.track = "right"
    audio.render(0.5)
    assert audio.music.track == "calm"
    state.track = "calm"
    frames, events = run(audio, 3)
    assert (frames == [0.5, 0]).all() and not of_kind(events, SoundEnded)


def test_an_unknown_level_is_logged_once_and_changes_nothing(audio, caplog):
    add_sides(audio)
    audio.music.add("score", Score({"exploration": "left", "combat": "right"}))
    _, state = play("score", crossfade=0)
    audio.render(0.1)
    state.level = "combta"
    assert (audio.render(0.5) == [0.5, 0]).all()
    assert len(caplog.records) == 1 and "'combat'" in caplog.text


def test_stingers_and_scheduled_sounds_land_on_the_beat(audio):
    add_steady(audio, value=0, seconds=4)
    audio.clips.add("hit", [0.5], RATE)
    audio.music.add("theme", Track("steady", bpm=133, first_beat=0.02))
    play("theme")
    first = audio.render(0.5)
    audio.music.stinger("hit")
    audio.music.stinger("hit", "bar")
    audio.play("hit", start_at=audio.music.next_beat(1))
    audio.play("hit", start_at=audio.music.next_bar(1))
    frames = np.concatenate([first, audio.render(3.4)])
    assert onsets(frames) == [round((0.02 + beat * 60 / 133) * RATE) + DELAY for beat in (2, 3, 4, 8)]


def test_stems_follow_the_intensity_without_steps(audio):
    add_sides(audio)
    audio.music.add("theme", Track(stems=[Stem("left", 1, 0), Stem("right", 0.5, 1, volume=0.5)]))
    _, state = play("theme", crossfade=0, intensity=0)
    assert audio.render(0.1)[-1] == pytest.approx([0.5, 0])
    frames, _ = run(audio, 0.75, lambda time: setattr(state, "intensity", time + 1 / 60))
    frames = np.concatenate([frames, audio.render(0.3)])
    assert frames[-1] == pytest.approx([0.125, 0.125], abs=1e-5)
    assert np.abs(np.diff(frames, axis=0)).max() < 2e-5


def test_stems_of_unequal_length_stay_locked_through_the_handle(audio):
    noise = np.random.default_rng(0).uniform(-0.2, 0.2, 20_000)
    audio.clips.add("a", np.column_stack([noise, 0 * noise]), 44_100)
    audio.clips.add("b", np.column_stack([0 * noise, noise])[:-7], 44_100)
    audio.music.add("theme", Track("a", stems=["b"]))
    entity, _ = play("theme", crossfade=0)
    sound, frames = audio.sound(entity), [audio.render(1)]
    for change in (lambda: sound.seek(0.1), lambda: setattr(sound, "pitch", 1.3), sound.pause, sound.resume):
        change()
        frames.append(audio.render(0.6))
    frames = np.concatenate(frames)
    assert np.abs(frames[:, 0] - frames[:, 1]).max() < 1e-4 < np.abs(frames[-100:]).max()


def test_after_ten_jittery_minutes_the_position_and_the_stems_still_hold(audio):
    times = np.arange(311_111) / 44_100
    audio.clips.add("a", np.column_stack([times / 10, 0 * times]), 44_100)
    audio.clips.add("b", np.column_stack([0 * times, times / 10]), 44_100)
    audio.music.add("theme", Track(stems=["a", "b"]))
    play("theme")
    for step in np.random.default_rng(1).uniform(0.005, 0.115, 10_000):
        esper.process(step)
        frames = audio.output.take()
    assert audio.time > 590
    assert audio.music.position == pytest.approx(frames[-1, 0] * 10, abs=5e-4)
    assert audio.music.position == pytest.approx((audio.time - DELAY / RATE) % (len(times) / 44_100), abs=1e-6)
    assert np.array_equal(frames[:, 0], frames[:, 1])
