"""The map, the game's components, and the entities that a new game starts with."""

from dataclasses import dataclass, field
from typing import TypeVar

import esper
from pyglm import glm

from audio_ecs import AudioListener, AudioOccluder, AudioSource, Footsteps, MusicState, ReverbZone, Transform

T = TypeVar("T")

# . grass   = boards   : stone   ~ water   T tree   # rock   H hut   D door
MAP = """\
TTTTTTTTTTT~~~TTT#############
T..........~~~...#############
T..HHHHHHH.~~~..T####:::::####
T..H=====H.~~~...###::::::::##
T..H=====H.~~~...##:::::::::##
T..H=====H..~~~..##::::::::::#
T..H=====H..~~~..##::::::::::#
T..HHHDHHH..~~~..##::::::::::#
T..........=====.::::::::::::#
T..........=====:::::::::::::#
T..........=====.::::::::::::#
T...........~~~..##::::::::::#
T...........~~~..##::::::::::#
T..........~~~...##::::##::::#
T.T........~~~...##::::##::::#
T.......T..~~~.T.###::::::::##
T..........~~~...###::::::::##
T...T.....~~~....#####::::####
TT........~~~...T#############
TTTTTTTTTT~~~TTTT#############""".splitlines()
TILE = 32
WIDTH, HEIGHT = len(MAP[0]) * TILE, len(MAP) * TILE
SURFACES = {".": "grass", "=": "wood", "D": "wood", ":": "stone"}
TRANSMISSIONS = {"#": 0.1, "H": 0.3, "D": 0.3}
FULL_HEALTH = 5


def centre(column: float, row: float) -> glm.vec2:
    return (glm.vec2(column, row) + 0.5) * TILE


FIRE, GENERATOR, START = centre(3, 10), centre(6, 4), centre(6, 9)


@dataclass
class Body:
    position: glm.vec2
    velocity: glm.vec2 = field(default_factory=glm.vec2)


@dataclass
class Player:
    aim: glm.vec2 = field(default_factory=lambda: glm.vec2(1, 0))
    health: int = FULL_HEALTH
    safe_seconds: float = 0.0
    has_honey: bool = False


@dataclass
class Wasp:
    seconds_to_turn: float
    awake: bool = False


@dataclass
class Door:
    open: bool = False


@dataclass
class Bullet:
    pass


@dataclass
class Honey:
    pass


def the(component: type[T]) -> tuple[int, T]:
    """Loading a game replaces its entities, so they are looked up and never kept."""
    return esper.get_component(component)[0]


def body_of(entity: int) -> Body:
    return esper.component_for_entity(entity, Body)


def tile_at(position: glm.vec2) -> str:
    inside = 0 <= position.x < WIDTH and 0 <= position.y < HEIGHT
    return MAP[int(position.y // TILE)][int(position.x // TILE)] if inside else "#"


def new_game() -> None:
    esper.clear_database()
    esper.create_entity(MusicState("score", level="calm"))
    esper.create_entity(
        Player(), Body(glm.vec2(START)), AudioListener(), Footsteps({"grass": "step"}, default_surface="grass")
    )

    esper.create_entity(Transform(FIRE), AudioSource("fire", loop=True, bus="ambient"))
    esper.create_entity(Transform(GENERATOR), AudioSource("generator", loop=True, bus="ambient"))
    esper.create_entity(Transform(centre(26, 14)), AudioSource("drips", loop=True, bus="ambient"))
    cave = ReverbZone("cave", half_extents=(5 * TILE, 8 * TILE), inner_radius=0, outer_radius=2 * TILE)
    esper.create_entity(Transform(centre(23.5, 9.5)), cave)

    # One box a tile is fine: boxes that touch count as one wall.
    for row, line in enumerate(MAP):
        for column, tile in enumerate(line):
            if tile in TRANSMISSIONS:
                box = AudioOccluder((TILE / 2, TILE / 2), transmission=TRANSMISSIONS[tile])
                wall = esper.create_entity(Transform(centre(column, row)), box)
                if tile == "D":
                    esper.add_component(wall, Door())

    esper.create_entity(Honey(), Body(centre(24, 9)))
    for index, nest in enumerate([centre(23, 2), centre(28, 12), centre(21, 16)]):
        buzz = AudioSource("buzz", loop=True, playing=False, random_start=True, fade_in=0.2, min_distance=2 * TILE)
        esper.create_entity(Wasp(seconds_to_turn=0.7 * index), Body(nest), buzz)
