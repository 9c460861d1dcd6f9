"""A load leaves the objects that the game holds in charge."""

from dataclasses import dataclass
from typing import Any

import esper
import pytest
from kit.sounds import CENTRE, add_steady, add_tone, emitter, gains, listener, near
from pyglm import glm

import audio_ecs as a
from audio_ecs import scene_from_data, scene_to_data
from audio_ecs.testing import level_db


@dataclass
class Place:
    x: float


@dataclass(frozen=True)
class Badge:
    rank: int


def test_the_games_own_position_still_moves_the_listener(make_audio):
    audio = make_audio(position=a.PositionFrom(Place, lambda place: (place.x, 0)))
    add_steady(audio)
    a.register_component(Place, audio)
    a.register_component(Badge, audio)
    hero = esper.create_entity(place := Place(0), Badge(1), a.AudioListener())
    emitter((2, 0, 0))
    saved = scene_to_data(audio)
    place.x = 50
    esper.add_component(hero, Badge(2))
    scene_from_data(saved, audio, onto=True)
    assert place.x == 0 and esper.component_for_entity(hero, Badge) == Badge(1)
    place.x = 6
    assert gains(audio) == near([0.25, 0])


def test_effects_and_cues_stay_live_and_a_preset_list_is_not_edited(audio):
    add_tone(audio, 4000)
    cue, sweep = audio.cues.add("cue", a.Cue(["tone"])), a.LowPass(20_000)
    audio.mixer.bus("sfx").effects = [sweep]
    saved = scene_to_data(audio)
    sweep.cutoff_hz = 900
    audio.mixer.bus("sfx").effects = preset = [sweep, a.Delay()]
    scene_from_data(saved, audio)
    assert sweep.cutoff_hz == 20_000 and len(preset) == 2
    sweep.cutoff_hz, cue.volume = 400, 0.1
    audio.play("cue")
    assert level_db(audio.render(0.5)[-4800:]) == near(-12.04 - 40.4 - 20, 0.2)


def test_the_window_keeps_its_size_and_its_space(make_audio):
    audio = make_audio(space=(space := a.TopDown((800, 600), min_distance=1000, max_distance=2000)))
    add_steady(audio)
    listener()
    emitter((400, 0))
    saved = scene_to_data(audio)
    space.view, space.min_distance = (1600, 900), 10
    scene_from_data(saved, audio)
    assert gains(audio) == near([0.3827, 0.9239], 1e-4)
    space.view = 800, 600
    assert gains(audio) == near([0, 1], 1e-3)


def test_onto_goes_by_tags_when_ids_have_shifted(audio):
    add_steady(audio)

    def build():
        ears, (fire, _) = listener(), emitter((1, 0, 0))
        esper.add_component(ears, a.SceneTag("ears"))
        esper.add_component(fire, a.SceneTag("fire"))
        return ears, fire

    build()
    saved = scene_to_data(audio)
    esper.clear_database()
    hud = esper.create_entity(Place(0))
    ears, fire = build()
    entities = scene_from_data(saved, audio, onto=True)
    assert (entities["ears"], entities["fire"]) == (ears, fire) and esper.components_for_entity(hud) == (Place(0),)
    with pytest.raises(a.SceneError, match="no world 'levl'"):
        scene_from_data(saved, audio, onto=True, world="levl")


def test_a_bus_soloed_since_the_save_does_not_silence_it(audio):
    add_steady(audio)
    audio.play("steady", loop=True)
    saved = scene_to_data(audio)
    audio.mixer.add_bus("cutscene", solo=True)
    scene_from_data(saved, audio)
    assert gains(audio) == near([CENTRE, CENTRE])


@dataclass
class Bag:
    anything: Any


@pytest.mark.parametrize("value", [{1: "key"}, glm.vec2(1, 2), [{"deep": Place(1)}], {1, 2}])
def test_a_value_that_would_come_back_changed_is_refused(audio, value):
    a.register_component(Bag, audio)
    esper.create_entity(Bag(value))
    with pytest.raises(a.SceneError, match=r"Bag\.anything would load as"):
        scene_to_data(audio)


def test_a_games_constants_are_never_overwritten(audio):
    add_tone(audio, 4000)
    a.register_component(Bag, audio)
    sfx, ui, hero = audio.mixer.bus("sfx"), audio.mixer.bus("ui"), esper.create_entity(Bag("sword"))
    sfx.effects, audio.cues["step"] = [a.LowPass(20_000)], a.Cue(["tone"])
    saved = scene_to_data(audio)
    underwater, sneaking, axe = a.LowPass(400), a.Cue(["tone"], volume=0.1), Bag("axe")
    sfx.effects, ui.effects, audio.cues["step"] = [underwater], [underwater], sneaking
    esper.add_component(hero, axe)
    scene_from_data(saved, audio, onto=True)
    assert (underwater, sneaking, axe) == (a.LowPass(400), a.Cue(["tone"], volume=0.1), Bag("axe"))
    assert esper.component_for_entity(hero, Bag) == Bag("sword")
    audio.play("step")
    assert level_db(audio.render(0.5)[-4800:]) == near(-12.04, 0.1)


def test_an_untouched_effect_on_two_buses_stays_live_on_both(audio):
    audio.mixer.bus("sfx").effects, audio.mixer.bus("ui").effects = [sweep := a.LowPass(20_000)], [sweep]
    scene_from_data(scene_to_data(audio), audio)
    assert audio.mixer.bus("sfx").effects[0] is audio.mixer.bus("ui").effects[0] is sweep


@dataclass
class Tile:
    cell: tuple[float, float]

    def __post_init__(self):
        self.metres = 2 * self.cell[0], 2 * self.cell[1]


def test_a_position_loads_from_a_vector_with_what_it_derives(make_audio):
    audio = make_audio(position=a.PositionFrom(Tile, lambda tile: tile.metres))
    a.register_component(Tile, audio)
    esper.create_entity(tile := Tile(glm.vec2(1, 2)), a.AudioListener())
    saved = scene_to_data(audio)
    tile.cell = tile.metres = 9, 9
    scene_from_data(saved, audio, onto=True)
    assert (tile.cell, tile.metres) == ((1, 2), (2, 4))
