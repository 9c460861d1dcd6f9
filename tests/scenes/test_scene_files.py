"""The scene format: every field, files as people write them, errors, paths and entities."""

import dataclasses
import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import esper
import jsonschema
import numpy as np
import pygame
import pytest
from kit.audio_files import tone, write_wav
from kit.sounds import CENTRE, RATE, add_ramp, add_steady, gains, heard_time, listener
from pyglm import glm

import audio_ecs as a
from audio_ecs import AudioSource, SceneError, Transform, load_scene, save_scene, scene_from_data, scene_to_data
from audio_ecs.components import kinds
from audio_ecs.components.base import Component
from audio_ecs.components.scene import Setup
from audio_ecs.scenes.format import COMPONENTS
from audio_ecs.scenes.plain import PLAYERS_OWN, Decoder, Encoder, subtypes

ROOT = Path(__file__).parents[2]
MINIMAL = """{"version": 1, "entities": [
  {"name": "ears", "components": {"Transform": {}, "AudioListener": {}}},
  {"name": "feu €", "components": {"Transform": {"position": [5, 0, 0]},
                                   "AudioSource": {"clip": "sons/火.wav", "loop": true, "falloff": "inverse"}}}]}"""


@pytest.fixture
def audio(make_audio, tmp_path):
    (tmp_path / "game/sons").mkdir(parents=True)
    write_wav(tmp_path / "game/sons/火.wav", np.full(RATE, 0.5), RATE)
    return make_audio(assets=tmp_path / "game")


def load_text(audio, text, encoding="utf-8"):
    path = audio.clips.assets / "level.json"
    path.write_bytes(text.encode(encoding))
    return load_scene(path, audio)


def unusual(kind, default=None):
    """A valid value that isn't the default."""
    match kind:
        case kinds.Maybe(inner):
            return unusual(inner, default)
        case kinds.Number(low, high):
            return max(low, 0) + min(high - max(low, 0), 1) * 0.371
        case kinds.Whole(low, _):
            return max(low, 0) + 5
        case kinds.Boolean():
            return not default
        case kinds.Choice(options):
            return next(option for option in options if option != default)
        case kinds.Coordinates():
            return {(1, 0, 0): (0, 1, 0), (0, 1, 0): (0, 0, 1), (0, 0, -1): (1, 0, 0)}.get(
                tuple(default or ()), (0.1, 1 / 3, 1e9)
            )
        case kinds.Quaternion():
            return (0.1, 0.2, 0.3, 1 / 3)
        case kinds.Interval():
            return (0.3, 0.7)
        case kinds.SomeFields(base):
            return {"offset": (1, 2, 3), "falloff": "linear"}
        case kinds.Part(base):
            return filled(next(iter(subtypes(base).values()), base))
        case kinds.ListOf(item) | kinds.OneOrMore(item):
            return [unusual(item), unusual(item)]
        case kinds.MapOf(item):
            return {"key": unusual(item)}
    return 'a "name" é'


def filled(cls):
    defaults = {
        f.name: f.default_factory() if callable(f.default_factory) else f.default for f in dataclasses.fields(cls)
    }
    defaults = {name: None if value is dataclasses.MISSING else value for name, value in defaults.items()}
    fields = {name: unusual(kind, defaults[name]) for name, kind in cls.kinds.items() if name not in PLAYERS_OWN}
    return cls(**fields | ({"loop_end": 9} if "loop_end" in fields else {}))


def public_classes():
    classes = [cls for cls in vars(a).values() if isinstance(cls, type) and issubclass(cls, Component)]
    return [cls for cls in classes if not subtypes(cls) and cls is not a.SceneTag]


@pytest.mark.parametrize("cls", [*public_classes(), Setup])
def test_every_field_of_every_class_survives(cls):
    value = filled(cls)
    assert Decoder(str).decode(json.loads(json.dumps(Encoder(str).encode(value, cls))), cls) == value


def test_every_public_class_has_a_place_in_a_scene():
    assert {cls.__name__ for cls in public_classes()} <= a.scene_schema()["$defs"].keys()


def test_every_component_survives_a_file(audio, tmp_path):
    components = [filled(cls) for cls in COMPONENTS.values()]
    entity = esper.create_entity(*components)
    audio.clips.synthesize(unusual(kinds.Text()), a.Recipe("beep"))
    audio.mixer.add_bus(unusual(kinds.Text()))
    save_scene(tmp_path / "level.json", audio, live=False)
    components[list(COMPONENTS).index("AudioSource")].playing = False
    assert list(esper.components_for_entity(load_scene(tmp_path / "level.json", audio)[entity])) == components


def test_the_published_schema_is_current_and_fits_our_files():
    schema = json.loads((ROOT / "scenes/schema.json").read_text())
    assert schema == json.loads(json.dumps(a.scene_schema())), "run: audio-ecs schema > scenes/schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for path in {*ROOT.glob("scenes/*.json"), *ROOT.glob("tests/scenes/*.json")} - {ROOT / "scenes/schema.json"}:
        validator.validate(json.loads(path.read_text()))
    assert validator.is_valid(json.loads(MINIMAL)) and not validator.is_valid(
        json.loads(MINIMAL.replace("loop", "lop"))
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MINIMAL, "utf-8"),
        (MINIMAL, "utf-8-sig"),
        (MINIMAL.replace("\n", "\r\n"), "utf-16"),
        (MINIMAL.replace("sons/", "sons\\\\").replace("inverse", "Inverse").replace(": 1,", ": 1.0,"), "utf-8"),
    ],
)
def test_files_as_people_save_them(audio, text, encoding):
    assert load_text(audio, text, encoding).keys() == {"ears", "feu €"}
    assert gains(audio) == pytest.approx([0, 0.2], abs=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"loop"', '"lop"', "entity 'feu €'.*'lop'.*did you mean 'loop'"),
        ("true", '"yes"', "entity 'feu €'.*AudioSource.loop must be True or False"),
        ("AudioSource", "AudioSorce", "entity 'feu €'.*did you mean 'AudioSource'"),
        ('"inverse"', '"invers"', "falloff.*did you mean 'inverse'"),
        ("[5, 0, 0]", "[NaN, 0, 0]", "entity 'feu €'.*Transform.position.*finite"),
        ("[5, 0, 0]", '["5", 0, 0]', "Transform.position"),
        ('"ears", "components"', '"ears", "component"', "entity 'ears'.*did you mean 'components'"),
        ('"entities"', '"entites"', "did you mean 'entities'"),
        ('"loop": true', '"bus": "AMBIENT"', "entity 'feu €'.*bus.*did you mean 'ambient'"),
        ('"ears"', '"feu €"', "another entity has the name"),
        ('"loop": true', '"loop": true, "loop": false', "'loop' is given twice"),
        ('"inverse"', '"inverse",', "comma.*line 4"),
        (
            '"version": 1',
            '"version": 1, "clips": {"fire": {"file": "sons/火.wav"}}, "cues": {"c": {"variants": ["fier"]}}',
            "did you mean",
        ),
        ('"version": 1', '"version": 2', "version is 2.*upgrade"),
        ('"version": 1,', "", "not a scene"),
        ('"version": 1', '"version": 1, "settings": {"hrtf": true}', "player's own"),
        ('"version": 1', '"version": 1, "buses": [{"name": "a", "parent": "a"}]', "cycle"),
        ('"version": 1', '"version": 1, "buses": [{"name": "ui", "effects": [{"type": "Lowpas"}]}]', "'LowPass'"),
        ('"version": 1', '"version": 1, "live": {"time": 0, "sounds": [{"entity": 7}]}', "no entity 7"),
        ('"version": 1', '"version": 1, "cues": {"c": {"variants": ["a.wav", "b.ogg"]}}', r"(?s)a\.wav.*b\.ogg"),
        ('"version": 1', '"version": 1, "clips": {"hum": {}}', r"audio\.clips\.add\('hum'"),
        ("[5, 0, 0]", "[" * 100_000, "nested too deeply"),
        ('"entities": [', '"entities": [' + "{}," * 200_000, "limit is 200000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_explained_and_changes_nothing(audio, old, new, message):
    load_text(audio, MINIMAL)
    audio.render(0.1)
    before = scene_to_data(audio)
    with pytest.raises(SceneError, match=message) as error:
        load_text(audio, MINIMAL.replace(old, new))
    assert "level.json" in str(error.value) and scene_to_data(audio) == before


def test_a_huge_or_missing_file_is_refused(audio, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(300 << 20)
    for name, message in (("huge.json", "256 MB"), ("absent.json", "absent.json: .*(No such|not found|cannot find)")):
        with pytest.raises(SceneError, match=message):
            load_scene(tmp_path / name, audio)


def test_a_failed_save_leaves_the_old_file_whole(audio, tmp_path, monkeypatch):
    path = tmp_path / "saves/slot.json"
    save_scene(path, audio)
    old = path.read_bytes()
    transform = esper.component_for_entity(listener((float("nan"), 0, 0)), Transform)
    with pytest.raises(SceneError, match=r"entity 1: Transform\.position"):
        save_scene(path, audio)
    transform.position.x = 0

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(SceneError, match="No space"):
        save_scene(path, audio)
    assert path.read_bytes() == old and list(path.parent.iterdir()) == [path]


def test_a_save_works_after_the_game_has_moved(audio, make_audio, tmp_path):
    file = tmp_path / "game/sons/火.wav"
    audio.clips.load(file, "alias", loop_start=0.5)
    audio.clips.load("sons\\火.wav", loop_end=0.5)
    add_steady(audio, "unused")
    for clip in (file, "alias", "sons\\火.wav"):
        esper.create_entity(AudioSource(clip, loop=True, spatial=False, volume=0.5))
    esper.create_entity(AudioSource("never there.wav", spatial=False))
    audio.render(0.1)
    save_scene(tmp_path / "save.json", audio)
    text = (tmp_path / "save.json").read_text(encoding="utf-8")
    assert str(tmp_path) not in text and "\\" not in text
    moved = make_audio(assets=shutil.move(tmp_path / "game", tmp_path / "elsewhere"))
    load_scene(tmp_path / "save.json", moved)
    assert gains(moved) == pytest.approx([1.5 * CENTRE] * 2) and moved.clips["alias"].loop_start == 0.5


def test_the_players_preferences_are_apart_from_scenes(audio, make_audio, tmp_path):
    add_steady(audio)
    audio.play("steady", loop=True, pan=-1, bus=audio.mixer.add_bus("crowd", volume=0.5).name)
    save = scene_to_data(audio)
    audio.settings.mono, audio.mixer.bus("crowd").user_volume = True, 0.5
    scene_from_data(save, audio)
    assert gains(audio) == pytest.approx([0.125, 0.125])
    other = make_audio()
    assert not a.load_preferences(tmp_path / "mine.json", other)
    a.save_preferences(tmp_path / "mine.json", audio)
    assert a.load_preferences(tmp_path / "mine.json", other)
    add_steady(other)
    scene_from_data(save, other)
    assert gains(other) == pytest.approx([0.125, 0.125])


@dataclass
class Health:
    points: int = 3
    scars: dict[int, glm.vec2] = field(default_factory=dict)
    box: pygame.Rect = field(default_factory=lambda: pygame.Rect(1, 2, 3, 4))


@dataclass
class Sprite:
    x: float = 0


def test_loading_onto_the_games_entities(audio):
    a.register_component(Health, audio)
    sprite, transform, source = Sprite(), Transform((5, 0, 0)), AudioSource("sons/火.wav", loop=True)
    hero = esper.create_entity(sprite, transform, source, Health(2, {1: glm.vec2(1, 2)}), a.SceneTag("hero"))
    listener()
    save = json.loads(json.dumps(scene_to_data(audio)))
    transform.position.x, source.volume = -1, 0.1
    extra = esper.create_entity(Sprite(7), AudioSource("sine", loop=True))
    audio.render(0.1)
    assert scene_from_data(save, audio, onto={"hero": hero})["hero"] == hero
    assert gains(audio) == pytest.approx([0, 0.2], abs=1e-6)
    source.volume = 0.5
    assert gains(audio) == pytest.approx([0, 0.1], abs=1e-6)
    assert esper.component_for_entity(hero, Health) == Health(2, {1: glm.vec2(1, 2)})
    assert esper.component_for_entity(hero, Sprite) is sprite and esper.components_for_entity(extra) == (Sprite(7),)
    with pytest.raises(SceneError, match="did you mean 'hero'"):
        scene_from_data(save, audio, onto={"hreo": hero})
    esper.component_for_entity(hero, Health).points = object()
    with pytest.raises(SceneError, match=f"entity {hero}: Health"):
        scene_to_data(audio)


def test_a_games_own_position_component_is_left_alone(make_audio):
    audio = make_audio(position=a.PositionFrom(Sprite, lambda sprite: (sprite.x, 0)))
    add_steady(audio)
    esper.create_entity(Sprite(), a.AudioListener())
    fire = esper.create_entity(Sprite(4), AudioSource("steady", loop=True))
    save = scene_to_data(audio)
    scene_from_data(save, audio, onto=True)
    assert not esper.has_component(fire, Transform) and gains(audio) == pytest.approx([0, 0.25], abs=1e-6)
    esper.clear_database()
    scene_from_data(save, audio)
    assert gains(audio) == pytest.approx([0, 0.25], abs=1e-6)


def test_adding_keeps_what_plays_and_a_retried_level_keeps_its_music(audio):
    add_ramp(audio)
    level = {"version": 1, "entities": [{"components": {"MusicState": {"track": "ramp", "crossfade": 0}}}]}
    scene_from_data(level, audio)
    audio.render(1)
    scene_from_data(level, audio)
    assert heard_time(audio.render(1)) == pytest.approx(2, abs=1e-4)
    scene_from_data(json.loads(MINIMAL), audio, replace=False)
    assert audio.render(0.5)[-1] == pytest.approx([0.2499, 0.3499], abs=1e-3)


def test_reloading_keeps_each_loop_in_its_place(audio, tmp_path):
    def write(*emitters):
        entities = [
            {**named, "components": {"Transform": {"position": [x, 0]}, "AudioSource": {"clip": "hum.wav", **fields}}}
            for x, named, fields in emitters
        ]
        path.write_text(json.dumps({"version": 1, "entities": entities}))

    def playheads():
        placed = esper.get_components(Transform, AudioSource)
        return {transform.position.x: round(audio.sound(entity).playhead, 3) for entity, (transform, _) in placed}

    path = tmp_path / "level.json"
    write_wav(tmp_path / "game/hum.wav", tone(200, 4, RATE), RATE)
    write((1, {"name": "a"}, {"start_offset": 1}), (2, {}, {"start_offset": 2}), (3, {}, {"start_offset": 3}))
    load_scene(path, audio)
    listener()
    audio.render(0.25)
    write((7, {}, {}), (8, {}, {}), (3, {}, {"volume": 0.5}), (9, {"name": "a"}, {}))
    a.reload_scene(path, audio)
    audio.render(0.25)
    assert playheads() == {9: 1.5, 7: 2.5, 3: 3.5, 8: 0.25}
    write((9, {"name": "a"}, {}))
    write_wav(tmp_path / "game/hum.wav", tone(500, 5, RATE), RATE)
    a.reload_scene(path, audio)
    assert a.testing.pitch_hz(audio.render(0.25)[1000:]) == pytest.approx(500, abs=1) and playheads() == {9: 1.75}
