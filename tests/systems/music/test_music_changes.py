"""Music that is seeked, skipped, edited or saved while something else is under way."""

import esper
import pytest
from kit.sounds import DELAY, RATE, add_ramp, add_steady, heard_time, run
from test_music import add_sides, of_kind, play

from audio_ecs import AudioError, Cue, MusicState, Playlist, Track, TrackChanged, scene_from_data, scene_to_data
from audio_ecs.testing import onsets


def await_bar(audio, following="right"):
    """A change from "left", at 0.5 s, that is to come at 2 s."""
    add_sides(audio)
    audio.music.add("calm", Track("left", bpm=120))
    entity, state = play("calm", crossfade=0, sync="bar")
    audio.render(0.5)
    state.track = following
    audio.render(0.1)
    return audio.sound(entity)


def load_late(audio, monkeypatch):
    """Music's clips come only once the returned list is cleared, as they may with a device."""
    fetch, loading = audio.clips.fetch, [True]
    monkeypatch.setattr(audio.clips, "fetch", lambda key, wait: None if loading else fetch(key, wait))
    return loading


@pytest.mark.parametrize(
    ("disturb", "seconds"), [(lambda s: s.seek(1.5), 0.5), (lambda s: setattr(s, "pitch", 0.5), 2.8)]
)
def test_a_waiting_transition_follows_its_bar(audio, disturb, seconds):
    disturb(await_bar(audio))
    frames = audio.render(3.5)
    assert (onsets(frames[:, 1])[0] - DELAY) / RATE == pytest.approx(seconds, abs=0.02)
    assert frames[-1] == pytest.approx([0, 0.5])


def test_restarting_before_a_transition_does_not_bring_back_the_old_track(audio):
    await_bar(audio)
    audio.music.restart()
    assert audio.render(3)[-1] == pytest.approx([0, 0.5])


def test_a_change_survives_when_the_track_lined_up_after_it_is_dropped(audio):
    add_steady(audio, seconds=0.5)
    audio.music.add("list", Playlist(["steady", "right"]))
    await_bar(audio, "list")
    next(sound for sound in audio.sounds() if sound.clip == "steady").pitch = 0.5
    _, events = run(audio, 3)
    assert [event.track for event in of_kind(events, TrackChanged)] == ["steady", "right"]


def test_music_that_its_handle_plays_again_still_obeys_its_state(audio):
    add_ramp(audio)
    entity, state = play("ramp", crossfade=0)
    sound = audio.sound(entity)
    for again in (sound.play, sound.restart):
        sound.stop()
        audio.render(0.2)
        again()
        assert heard_time(audio.render(0.5)) == pytest.approx(0.5, abs=1e-3) and audio.music.track == "ramp"
    with pytest.raises(AudioError, match="MusicState"):
        sound.clip = "beep"
    state.track = None
    audio.render(0.1)
    sound.play()
    assert not audio.render(0.1).any() and audio.count() == 0


@pytest.mark.parametrize("pitch", [1e-300, 1e-9])
def test_a_track_that_all_but_stands_still_can_be_followed(audio, pitch):
    add_sides(audio)
    audio.music.add("list", Playlist(["left", "right"]))
    entity, state = play("list", sync="track_end")
    audio.sound(entity).pitch = pitch
    audio.render(0.1)
    state.track = "beep"
    audio.render(0.1)
    state.sync, state.track = "now", "right"
    assert audio.render(2.1)[-1] == pytest.approx([0, 0.5])


def test_a_cue_picks_once_while_its_track_loads(audio, monkeypatch):
    add_sides(audio)
    audio.cues.add("either", Cue(["left", "right"], order="sequence"))
    loading = load_late(audio, monkeypatch)
    play("either", crossfade=0)
    audio.update()
    loading.clear()
    assert audio.render(0.1)[-1] == pytest.approx([0.5, 0])


def test_a_stinger_can_be_a_list_with_cues(audio):
    audio.cues.add("hit", Cue(["beep"]))
    assert audio.music.stinger(["hit", "pickup"]).active


def test_a_playlist_that_is_saved_while_its_next_track_loads_goes_on(audio, monkeypatch):
    add_sides(audio, seconds=0.5)
    audio.music.add("list", Playlist(["left", "right"]))
    loading, fetch = [True], audio.clips.fetch
    monkeypatch.setattr(
        audio.clips, "fetch", lambda key, wait: None if loading and key == "right" else fetch(key, wait)
    )
    play("list", crossfade=0)
    audio.render(0.6)
    data = scene_to_data(audio)
    loading.clear()
    scene_from_data(data, audio)
    assert audio.render(0.2)[-1] == pytest.approx([0, 0.5])


def test_a_write_to_the_state_just_before_a_save_is_kept(audio):
    add_sides(audio)
    _, state = play("left", crossfade=0)
    audio.render(0.1)
    state.volume = 0.5
    scene_from_data(scene_to_data(audio), audio)
    assert audio.render(0.2)[-1] == pytest.approx([0.25, 0])


def test_loading_a_game_with_no_music_tells_that_the_track_has_gone(audio):
    data = scene_to_data(audio)
    play("beep")
    esper.process(0.1)
    scene_from_data(data, audio)
    assert of_kind(run(audio, 0.1)[1], TrackChanged) == [TrackChanged(None, "music")]


def test_stems_that_outlast_the_first_still_obey_the_state(audio):
    add_sides(audio)
    audio.music.add("both", Track(stems=["left", "right"]))
    _, state = play("both", crossfade=0)
    audio.render(0.1)
    audio.clips.unload("left")
    audio.render(0.1)
    state.sync, state.crossfade, state.track = "now", 5, "beep"
    audio.render(2)
    state.crossfade, state.track = 0, None
    assert not audio.render(0.1)[-1].any()


def test_a_playlist_is_left_at_its_tracks_end_even_for_a_missing_file(audio):
    add_sides(audio, seconds=0.5)
    audio.music.add("list", Playlist(["left", "right"], mode="loop"))
    _, state = play("list", crossfade=0, sync="track_end")
    audio.render(0.1)
    state.track = "missing.ogg"
    assert not audio.render(1)[RATE // 2 :].any()


def test_the_newest_state_is_still_the_newest_after_a_load(audio):
    add_sides(audio)
    older_entity = esper.create_entity()
    play("left", crossfade=0)
    audio.update()
    esper.add_component(older_entity, MusicState("right", crossfade=0))
    audio.update()
    scene_from_data(scene_to_data(audio), audio)
    assert audio.render(0.2)[-1] == pytest.approx([0, 0.5])


def test_a_track_that_is_edited_just_before_a_save_is_heard_as_edited(audio):
    add_sides(audio)
    track = audio.music.add("theme", Track("left"))
    play("theme", crossfade=0)
    audio.render(0.1)
    track.file = "right"
    scene_from_data(scene_to_data(audio), audio)
    assert audio.render(0.2)[-1] == pytest.approx([0, 0.5])


def test_a_state_that_goes_just_before_a_save_fades_in_its_own_time(audio):
    add_sides(audio)
    entity, _ = play("left", crossfade=0.1)
    audio.render(0.2)
    esper.delete_entity(entity)
    scene_from_data(scene_to_data(audio), audio)
    assert not audio.render(0.2)[-1].any()


@pytest.mark.parametrize("interrupt", ["stop", "pause", "handle", "finish"])
@pytest.mark.parametrize("retry", ["rebuild", "load", "load onto"])
def test_a_retried_level_has_its_music(audio, interrupt, retry):
    add_sides(audio)
    entity, state = play("left", crossfade=0, loop=interrupt != "finish")
    level = scene_to_data(audio, live=False)
    audio.render(0.1)
    sound = audio.sound(entity)
    {"stop": audio.stop, "pause": audio.pause, "handle": sound.pause, "finish": lambda: sound.seek(1e4)}[interrupt]()
    assert not audio.render(0.2)[-1].any()
    if retry == "rebuild":
        esper.clear_database()
        play("left", crossfade=0, loop=state.loop)
    else:
        scene_from_data(level, audio, onto=retry == "load onto")
    assert audio.render(0.2)[-1] == pytest.approx([0.5, 0])


def test_the_handle_pauses_a_waiting_transition_too(audio):
    sound = await_bar(audio)
    sound.pause()
    assert not audio.render(3)[2400:].any()
    sound.resume()
    frames = audio.render(2)
    assert (onsets(frames[:, 1])[0] - DELAY) / RATE == pytest.approx(1.4, abs=0.001)
    assert frames[-1] == pytest.approx([0, 0.5])


def test_the_handle_stops_a_waiting_transition_and_plays_again(audio):
    sound = await_bar(audio)
    sound.playing = False
    assert not audio.render(3)[2400:].any()
    sound.play()
    assert audio.render(0.2)[-1] == pytest.approx([0, 0.5])


def test_the_handle_stops_both_sides_of_a_crossfade_and_a_stale_one_only_its_own(audio):
    add_sides(audio)
    entity, state = play("left", crossfade=1)
    audio.render(1.1)
    stale, state.track = audio.sound(entity), "right"
    audio.render(0.1)
    stale.stop(0)
    assert audio.render(1)[-1] == pytest.approx([0, 0.5])
    state.track = "left"
    audio.render(0.5)
    audio.sound(entity).stop(0)
    assert not audio.render(0.1)[-1].any()


@pytest.mark.parametrize(("disturb", "seconds"), [("pause", 1.5), ("pitch", 3.0), ("seek", 0.25)])
def test_a_waiting_stinger_follows_its_bar(audio, disturb, seconds):
    add_sides(audio)
    audio.music.add("calm", Track("left", bpm=120))
    entity, state = play("calm", crossfade=0)
    audio.render(0.5)
    audio.music.stinger("right", sync="bar")
    if disturb == "pause":
        state.paused = True
        assert not audio.render(2)[:, 1].any()
        state.paused = False
    elif disturb == "pitch":
        audio.sound(entity).pitch = 0.5
    else:
        audio.sound(entity).seek(1.75)
    assert (onsets(audio.render(3.5)[:, 1])[0] - DELAY) / RATE == pytest.approx(seconds, abs=0.01)


def test_tracks_that_are_lined_up_are_not_counted_but_are_stopped(audio):
    add_steady(audio)
    audio.music.add("radio", Playlist(["steady"] * 3))
    play("radio", crossfade=0)
    audio.render(0.1)
    assert audio.count("music") == 1
    audio.stop()
    assert not audio.render(2)[2400:].any()


def test_explain_names_a_track_that_failed_in_place_of_another(audio):
    add_sides(audio)
    entity, state = play("left", crossfade=0)
    audio.render(0.1)
    state.track = "nope.ogg"
    audio.render(0.1)
    assert audio.explain(entity).state == "failed" and "nope.ogg" in audio.explain(entity).reason


@pytest.mark.parametrize("meanwhile", ["load", "resume all", "end"])
def test_a_stinger_waits_for_as_long_as_its_music_is_paused(audio, meanwhile):
    add_sides(audio)
    audio.music.add("calm", Track("left", bpm=120))
    _, state = play("calm", crossfade=0)
    audio.render(0.5)
    audio.music.stinger("right", sync="bar")
    state.paused = True
    audio.render(2)
    if meanwhile == "load":
        scene_from_data(scene_to_data(audio), audio, onto=True)
    elif meanwhile == "resume all":
        audio.pause()
        audio.resume()
    else:
        state.track = None
    assert not audio.render(2)[:, 1].any()
    state.paused = False
    heard = [(onset - DELAY) / RATE for onset in onsets(audio.render(2)[:, 1])]
    assert heard == pytest.approx([] if meanwhile == "end" else [1.5], abs=0.001)
