"""What happens in a frame. It moves things and sets fields, and the sound follows from that."""

from collections.abc import Callable

import esper
from level import (
    FIRE,
    FULL_HEALTH,
    SURFACES,
    TILE,
    TRANSMISSIONS,
    Body,
    Bullet,
    Door,
    Honey,
    Player,
    Wasp,
    body_of,
    new_game,
    the,
    tile_at,
)
from pyglm import glm

from audio_ecs import AudioOccluder, AudioSource, AudioSystem, Footsteps, MusicState, Transform

WALK_SPEED, WASP_SPEED, BULLET_SPEED = 150, 260, 600  # pixels a second
RADIUS = 10
_CORNERS = [glm.vec2(x, y) * RADIUS for x in (-1, 1) for y in (-1, 1)]


def is_clear(position: glm.vec2, flying: bool) -> bool:
    tile = tile_at(position)
    return the(Door)[1].open if tile == "D" else tile in SURFACES or (flying and tile == "~")


def slide(body: Body, dt: float, flying: bool = False) -> None:
    """One axis at a time, so that a body glides along a wall."""
    for step in glm.vec2(body.velocity.x * dt, 0), glm.vec2(0, body.velocity.y * dt):
        if all(is_clear(body.position + step + corner, flying) for corner in _CORNERS):
            body.position += step


class Rules(esper.Processor):
    def __init__(self, audio: AudioSystem, say: Callable[[str], None]) -> None:
        self.audio, self.say = audio, say
        self.heading = glm.vec2()

    def process(self, dt: float) -> None:
        entity, player = the(Player)
        body = body_of(entity)
        self._walk(player, body, esper.component_for_entity(entity, Footsteps), dt)
        self._fly_bullets(dt)
        self._fly_wasps(player, body, dt)
        self._carry_honey(player, body)
        hunted = any(wasp.awake for _, wasp in esper.get_component(Wasp))
        the(MusicState)[1].level = "combat" if hunted else "calm"
        if player.health <= 0:
            self.say("Stung too often. Try again")
            new_game()

    def shoot(self) -> None:
        entity, player = the(Player)
        esper.create_entity(Bullet(), Body(glm.vec2(body_of(entity).position), player.aim * BULLET_SPEED))
        self.audio.play("shot", follow=entity)

    def use_door(self) -> None:
        entity, door = the(Door)
        place = esper.component_for_entity(entity, Transform).position
        # Standing in the doorway is too close: the door would shut the player in.
        if TILE / 2 + RADIUS < glm.distance(place.xy, body_of(the(Player)[0]).position) < 2.5 * TILE:
            door.open = not door.open
            esper.component_for_entity(entity, AudioOccluder).transmission = 1 if door.open else TRANSMISSIONS["D"]
            self.audio.play("door", at=place)
            self.say("The door is open" if door.open else "The door is shut")

    def _walk(self, player: Player, body: Body, feet: Footsteps, dt: float) -> None:
        body.velocity = glm.vec2()
        if glm.length(self.heading):
            player.aim = glm.normalize(self.heading)
            body.velocity = player.aim * WALK_SPEED
        slide(body, dt)
        surface = SURFACES[tile_at(body.position)]
        if surface != feet.surface:
            feet.surface = surface
            self.say(f"On {surface}")

    def _fly_bullets(self, dt: float) -> None:
        for bullet, (_, body) in esper.get_components(Bullet, Body):
            body.position += body.velocity * dt
            wasps = esper.get_components(Wasp, Body)
            hit = next((wasp for wasp, (_, at) in wasps if glm.distance(at.position, body.position) < 20), None)
            if hit is not None:
                self.audio.play("explosion", at=body.position, pitch=3, volume=0.5)
                esper.delete_entity(hit, immediate=True)  # its buzz ends with it
            if hit is not None or not is_clear(body.position, flying=True):
                esper.delete_entity(bullet)

    def _fly_wasps(self, player: Player, target: Body, dt: float) -> None:
        player.safe_seconds -= dt
        for _, (wasp, body) in esper.get_components(Wasp, Body):
            if not wasp.awake:
                continue
            gap = target.position - body.position
            wasp.seconds_to_turn -= dt
            if wasp.seconds_to_turn <= 0 and glm.length(gap):
                # It overshoots before it turns, which is what makes its pitch fall.
                body.velocity = glm.normalize(gap) * WASP_SPEED
                wasp.seconds_to_turn = min(glm.length(gap) / WASP_SPEED, 1) + 0.6
            slide(body, dt, flying=True)
            if glm.length(gap) < 2 * RADIUS and player.safe_seconds <= 0:
                player.health, player.safe_seconds = player.health - 1, 1.5
                self.audio.play("beep", pitch=1.5, volume=0.3)
                self.say("Stung!")

    def _carry_honey(self, player: Player, body: Body) -> None:
        for honey, (_, pot) in esper.get_components(Honey, Body):
            if glm.distance(pot.position, body.position) < TILE:
                esper.delete_entity(honey)
                player.has_honey = True
                self.audio.play("pickup", volume=0.5)
                self.say("The wasps wake. Run for the fire!")
                for _, (wasp, buzz) in esper.get_components(Wasp, AudioSource):
                    wasp.awake = buzz.playing = True
        if player.has_honey and glm.distance(FIRE, body.position) < 1.5 * TILE:
            player.has_honey, player.health = False, FULL_HEALTH
            for entity, _ in esper.get_component(Wasp):
                esper.delete_entity(entity)
            self.audio.music.stinger("pickup")
            self.say("The honey is yours. N starts again")
