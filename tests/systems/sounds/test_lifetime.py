import esper
import pytest
from kit.sounds import add_ramp, add_steady, emitter, gains, heard_time, listener, reasons

from audio_ecs import AudioSource, Transform


@pytest.fixture
def scene(audio):
    add_steady(audio)
    listener()
    return audio


@pytest.mark.parametrize("ticks_through_esper", [True, False])
@pytest.mark.parametrize(
    "remove",
    [
        esper.delete_entity,
        lambda entity: esper.delete_entity(entity, immediate=True),
        lambda entity: esper.remove_component(entity, AudioSource),
        lambda _: esper.clear_database(),
    ],
)
def test_removal_leaves_no_orphan(scene, remove, ticks_through_esper):
    entity, source = emitter((1, 0, 0))
    scene.render(0.05)
    remove(entity)
    if ticks_through_esper:
        assert reasons(scene) == ["removed"]
    assert not gains(scene).any()
    assert scene.stats.total_voices == 0
    assert source.playing  # so that it can go on another entity


def test_a_removed_source_takes_its_fade_out_where_it_was(scene):
    entity, _ = emitter((2, 0, 0), fade_out=0.2)
    scene.render(0.05)
    esper.delete_entity(entity)
    assert gains(scene, 0.1) == pytest.approx([0, 0.25], abs=0.005)


def test_an_equal_replacement_is_a_new_sound(audio):
    add_ramp(audio)
    entity = esper.create_entity(AudioSource("ramp", spatial=False))
    audio.render(1)
    old_source, old_sound = esper.component_for_entity(entity, AudioSource), audio.sound(entity)
    esper.add_component(entity, AudioSource("ramp", spatial=False))
    audio.render(0.25)
    old_source.volume = 0
    old_sound.restart()
    assert heard_time(audio.render(0.25)) == pytest.approx(0.5, abs=1e-5)


def test_a_reused_id_inherits_nothing(scene):
    entity, _ = emitter((1, 0, 0))
    follower = scene.play("steady", follow=entity, loop=True, volume=0.1)
    scene.render(0.05)
    handle = scene.sound(entity)
    esper.clear_database()
    listener()
    assert emitter((-2, 0, 0))[0] == entity
    assert reasons(scene) == ["removed", "removed"]
    handle.stop()
    assert gains(scene) == pytest.approx([0.5, 0])
    assert not follower.active


def test_gaining_replacing_and_losing_a_transform(scene):
    entity = esper.create_entity(AudioSource("steady", loop=True, pan=-1))
    assert gains(scene) == pytest.approx([1, 0])
    for x in (2, 4):
        esper.add_component(entity, Transform((x, 0, 0)))
        assert gains(scene) == pytest.approx([0, 1 / x])
    esper.remove_component(entity, Transform)
    assert gains(scene) == pytest.approx([1, 0])


def test_one_source_object_on_two_entities(scene):
    source = AudioSource("steady", loop=True)
    left = esper.create_entity(Transform((-1, 0, 0)), source)
    esper.create_entity(Transform((2, 0, 0)), source)
    scene.render(0.05)
    source.volume = 0.5
    assert gains(scene) == pytest.approx([0.5, 0.25])
    esper.delete_entity(left)
    assert gains(scene) == pytest.approx([0, 0.25])


def test_a_level_holds_while_the_menu_world_is_current_and_carries_on_after(audio):
    add_ramp(audio)
    add_steady(audio, seconds=0.25)
    level = esper.current_world
    esper.create_entity(AudioSource("ramp", spatial=False))
    audio.render(1)
    audio.play("steady", bus="ui", pan=1)  # the click that opens the menu
    esper.switch_world("menu")
    esper.add_processor(audio)
    esper.create_entity(AudioSource("steady", loop=True, spatial=False, pan=-1, volume=0.5))
    assert gains(audio) == pytest.approx([0.5, 1])
    assert gains(audio, 1) == pytest.approx([0.5, 0])
    esper.switch_world(level)
    assert heard_time(audio.render(0.5)) == pytest.approx(1.5, abs=1e-5)


def test_deleting_a_world_ends_its_sounds(scene):
    level = esper.current_world
    emitter((1, 0, 0), fade_out=10)
    scene.play("steady", at=(1, 0, 0), loop=True)
    scene.render(0.05)
    esper.switch_world("menu")
    esper.add_processor(scene)
    esper.delete_world(level)
    assert reasons(scene) == ["removed", "removed"]
    assert scene.stats.total_voices == 0


def test_a_world_made_again_under_the_same_name_starts_clean(scene):
    level = esper.current_world
    emitter((1, 0, 0))
    scene.render(0.05)
    esper.switch_world("loading")
    esper.delete_world(level)
    esper.switch_world(level)
    listener()
    emitter((-2, 0, 0))
    assert gains(scene) == pytest.approx([0.5, 0])
