import esper
import numpy as np
import pytest
from kit.sounds import RATE, listener, run

from audio_ecs import AudioError, AudioListener, Cue, Footfall, Footstep, Footsteps, SideView, TopDown, Transform
from audio_ecs.testing import level_db, onsets


def walker(audio, *others, **fields):
    for name, value in (("tap", 0.5), ("splash", 0.25), ("thud", 0.125)):
        audio.clips.add(name, np.full(480, value), RATE)
    transform, feet = Transform(), Footsteps(**{"steps": {"ground": "tap", "water": "splash"}, **fields})
    entity = esper.create_entity(transform, feet, *(others or [AudioListener()]))
    audio.render(0.1)
    return entity, transform.position, feet


def walk(audio, position, speed, seconds):
    def move(_):
        position.x += speed / 60

    frames, events = run(audio, seconds, move)
    return frames, [event for event in events if isinstance(event, Footstep)]


def peaks(frames):
    return [round(float(np.hypot(*frames[onset + 100])), 2) for onset in onsets(frames)]


@pytest.mark.parametrize(("speed", "stride", "peak"), [(1.25, 0.75, 0.25), (3.2, 1.125, 0.375), (6, 1.5, 0.5)])
def test_stride_and_volume_follow_the_speed(audio, speed, stride, peak):
    _, position, _ = walker(audio)
    frames, steps = walk(audio, position, speed, 6)
    distances = np.array(onsets(frames)) / RATE * speed
    assert 0.2 * stride < distances[0] < 0.7 * stride
    assert np.diff(distances)[1:].mean() == pytest.approx(stride, rel=0.01)
    assert peaks(frames)[-1] == pytest.approx(peak, abs=0.011)
    assert [step.foot for step in steps[:4]] == ["left", "right", "left", "right"]
    first, second = (frames[onset + 100] for onset in onsets(frames)[:2])
    assert first[0] > first[1] and second[0] < second[1]


def test_no_steps_at_a_wall_on_a_slide_or_in_a_teleport(audio):
    _, position, feet = walker(audio)
    frames, _ = run(audio, 3, lambda time: setattr(position, "x", 0.05 * (round(time * 60) % 2)))
    assert not frames.any()
    position.x = 500
    assert not walk(audio, position, 0, 1)[0].any()
    feet.sliding = True
    assert not walk(audio, position, 5, 2)[0].any()


def test_each_setting_off_has_its_first_step_partway(audio):
    _, position, _ = walker(audio)
    for _ in range(3):
        assert onsets(walk(audio, position, 1.25, 0.8)[0])[0] / RATE == pytest.approx(0.3, abs=0.02)
        walk(audio, position, 0, 1)


def test_surfaces_and_the_default_ground(audio, caplog):
    _, position, feet = walker(audio, walk_volume=1)
    heard = []
    for feet.surface in ("ground", "water", "watr", "watr"):
        heard += peaks(walk(audio, position, 1.25, 0.6)[0])
    assert heard == [0.5, 0.25, 0.5, 0.5]
    assert len(caplog.records) == 1 and "'water'" in caplog.text


def test_the_surface_switches_a_cue(audio, caplog):
    _, position, _ = walker(audio, steps="step", surface="mud", walk_volume=1)
    audio.cues.add("step", Cue(["tap"], switches={"mud": ["thud"]}))
    assert peaks(walk(audio, position, 1.25, 0.6)[0]) == [0.12] and not caplog.records


@pytest.mark.parametrize(("launch", "landing"), [(4, 0.0625), (9, 0.125), (0.6, None)])
def test_jumps_and_landings_by_impact_speed(make_audio, launch, landing):
    audio = make_audio(space=SideView(units_per_metre=50))
    _, position, feet = walker(audio, landings={"ground": "thud"}, jumps={"ground": "splash"})

    def fly(time):
        height = max(launch * time - 5 * time**2, 0)
        position.y, feet.grounded = -50 * height, height == 0

    frames, events = run(audio, launch / 5 + 0.1, fly)
    kinds = [event.kind for event in events if isinstance(event, Footstep)]
    assert kinds == [Footfall.JUMP, Footfall.LANDING][: 2 if landing else 1]
    assert peaks(frames) == pytest.approx([0.25, landing][: len(kinds)], abs=0.008)


def test_up_can_be_plus_y(make_audio):
    audio = make_audio(space=SideView(y_up=True))
    _, position, feet = walker(audio)
    feet.grounded = False
    assert onsets(run(audio, 0.2, lambda time: setattr(position, "y", 100 * time))[0])


def test_walking_off_a_ledge_is_no_jump(audio):
    _, position, feet = walker(audio)
    feet.grounded = False
    frames, _ = run(audio, 1, lambda time: setattr(position, "xy", (4 * time, -5 * time**2)))
    assert not frames.any()


def test_the_game_reports_treads_jumps_and_landings(make_audio):
    audio = make_audio(space=TopDown())
    entity, _, _ = walker(audio)
    heard = []
    for report in (audio.footsteps.tread, audio.footsteps.jump, lambda entity: audio.footsteps.land(entity, 64)):
        report(entity)
        heard += peaks(audio.render(0.1))
    assert heard == pytest.approx([0.25, 0.5, 0.125], abs=0.006)
    with pytest.raises(AudioError, match="no Footsteps"):
        audio.footsteps.tread(listener())


def test_others_steps_come_from_where_they_are_with_no_files(audio):
    listener()
    transform = Transform((4, 0, 0))
    esper.create_entity(transform, Footsteps())
    frames, _ = walk(audio, transform.position, 2, 2)
    assert level_db(frames[:, 1]) > -60 and not frames[:, 0].any()
