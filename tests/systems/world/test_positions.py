"""`PositionFrom`, by names and by a function."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import esper
import numpy as np
import pytest
from kit.sounds import add_steady, gains, near
from pyglm import glm

import audio_ecs
from audio_ecs import AudioListener, AudioOccluder, AudioSource, AudioValueError, PositionFrom, Transform


@dataclass
class Body:
    x: float
    y: float = 0
    z: float = 0

    @property
    def shape(self):
        return SimpleNamespace(centre=[self.x, self.y, self.z], flat=glm.vec2(self.x, self.y))


def game(make_audio, position, **options):
    audio = make_audio(position=PositionFrom(Body, position, **options))
    add_steady(audio)
    esper.create_entity(Transform(), AudioListener())
    return audio


def source_at(body, **fields):
    return esper.create_entity(body, AudioSource("steady", loop=True, min_distance=1, doppler=0, **fields))


@pytest.mark.parametrize(
    "position",
    [("x", "y"), ["x", "y", "z"], "shape.centre", "shape.flat", lambda b: (b.x, b.y), lambda b: np.array([b.x, 0, 0])],
)
def test_each_way_of_reading_gives_the_inverse_distance_gain(make_audio, position):
    audio = game(make_audio, position)
    source_at(body := Body(4))
    assert gains(audio) == near([0, 1 / 4])
    body.x = -2.0
    assert gains(audio) == near([1 / 2, 0])


def test_one_bad_position_silences_only_its_own_sound(make_audio, caplog):
    audio = game(make_audio, ("x", "y"))
    source_at(Body(4))
    source_at(Body(None))
    assert gains(audio) == near([0, 1 / 4])
    assert "the position of a Body can't be read" in caplog.text


def test_facing_may_be_names_too(make_audio):
    audio = game(make_audio, ("x", "y"), facing=("z", "y"))
    source_at(body := Body(2, 0, -1), cone_inner=30, cone_outer=60, cone_outer_volume=0.1)
    assert gains(audio) == near([0, 0.5])
    body.z = 1
    assert gains(audio) == near([0, 0.05])


@pytest.mark.parametrize(("static", "after_moving"), [((), 0.25), ([AudioOccluder], 0.125)])
def test_a_static_entity_is_read_once_and_again_if_its_component_is_replaced(make_audio, static, after_moving):
    audio = game(make_audio, ("x", "y"), static=static)
    source_at(Body(4))
    wall = esper.create_entity(body := Body(2), AudioOccluder((0.1, 1, 1), transmission=0.5))
    assert gains(audio, 1) == near([0, 0.125], 1e-3)
    body.y = 50
    assert gains(audio, 1) == near([0, after_moving], 1e-3)
    esper.add_component(wall, Body(2, 50))
    assert gains(audio, 1) == near([0, 0.25], 1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"position": ("x",)}, "position takes an attribute's name, 2 or 3 names"),
        ({"position": "x, y"}, "position takes"),
        ({"position": 3}, "position takes"),
        ({"position": "p", "rotation": ("x", "y")}, "rotation takes an attribute's name, 4 names"),
        ({"position": "p", "static": AudioOccluder}, "static takes a list of classes"),
        ({"position": "p", "static": ["AudioOccluder"]}, "static takes a list of classes"),
    ],
)
def test_a_bad_argument_is_refused_with_what_would_do(options, message):
    with pytest.raises(AudioValueError, match=message):
        PositionFrom(Body, **options)


def test_reloading_a_scene_moves_a_static_entity(make_audio, tmp_path):
    audio = game(make_audio, ("x", "y"), static=[AudioSource])
    audio_ecs.register_component(Body, audio)
    source = {"clip": "steady", "loop": True, "min_distance": 1}
    for x, load, expected in (-4, audio_ecs.load_scene, [0.25, 0]), (2, audio_ecs.reload_scene, [0, 0.5]):
        entities = [{"name": "it", "components": {"Body": {"x": x}, "AudioSource": source}}]
        entities += [{"components": {"AudioListener": {}}}]
        (tmp_path / "level.json").write_text(json.dumps({"version": 1, "entities": entities}))
        load(tmp_path / "level.json", audio)
        assert gains(audio, 0.5) == near(expected)
