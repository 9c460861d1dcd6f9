"""Draws the world, the pause menu and the audio overlay."""

import math
import random

import esper
import pygame
from level import FIRE, FULL_HEALTH, GENERATOR, HEIGHT, MAP, TILE, WIDTH, Body, Bullet, Door, Honey, Player, Wasp, the
from menu import SLIDERS, PauseMenu
from pyglm import glm

from audio_ecs import AudioSystem, ReverbZone, Transform

_GRASS, _BOARDS = "#4c7a45", "#a57a4a"
_TILES = {".": _GRASS, "T": _GRASS, "=": _BOARDS, "D": _BOARDS, ":": "#5b5a66", "~": "#3a6ea5", "#": "#26252e"}
_TIMBER, _GOLD, _TEXT, _CLEAR, _MUFFLED, _REVERB = "#5a3a22", "#ffc933", "#f4f1e8", "#8dffb0", "#ff8d7a", "#9cc7ff"
_KEYS = "Arrows walk    Space shoot    E door    Esc pause    F3 overlay    F5 save    F9 load    Q quit"


def _xy(vector: glm.vec2 | glm.vec3) -> tuple[float, float]:
    return vector.x, vector.y


def _draw_map() -> pygame.Surface:
    ground, scatter = pygame.Surface((WIDTH, HEIGHT)), random.Random(0)
    for row, line in enumerate(MAP):
        for column, tile in enumerate(line):
            box, colour = pygame.Rect(column * TILE, row * TILE, TILE, TILE), pygame.Color(_TILES.get(tile, _TIMBER))
            ground.fill(colour, box)
            if tile in "=DH":
                for x in range(box.left, box.right, 8):
                    ground.fill(colour.lerp("black", 0.2), (x, box.top, 1, TILE))
            elif tile == "T":
                pygame.draw.circle(ground, "#24492c", box.center, 16)
                pygame.draw.circle(ground, "#2f5f38", box.move(-3, -3).center, 10)
            else:
                fleck = box.left + scatter.randrange(24), box.top + scatter.randrange(28)
                ground.fill(colour.lerp("white", 0.12), (fleck, (2, 5) if tile == "." else (8, 2)))
    return ground


class Painter:
    def __init__(self, screen: pygame.Surface, audio: AudioSystem) -> None:
        self.screen, self.audio = screen, audio
        self.ground, self.font = _draw_map(), pygame.font.Font(None, 22)

    def world(self, message: str) -> None:
        screen, now = self.screen, pygame.time.get_ticks() / 1000
        screen.blit(self.ground)
        for radius, colour in (14, "#c8401e"), (10, "#f58a1f"), (5, "#ffe27a"):
            pygame.draw.circle(screen, colour, _xy(FIRE), radius + 1.5 * math.sin(now * radius))
        pygame.draw.rect(screen, "#39424e", (_xy(GENERATOR - (16, 11)), (32, 22)), border_radius=4)
        for _, (door, place) in esper.get_components(Door, Transform):
            screen.fill("#d9a441", (_xy(place.position.xy - (16, 4)), (5, 24) if door.open else (32, 8)))
        for _, (_, body) in esper.get_components(Honey, Body):
            pygame.draw.circle(screen, _GOLD, _xy(body.position), 11)
        for _, (_, body) in esper.get_components(Bullet, Body):
            pygame.draw.circle(screen, _TEXT, _xy(body.position), 3)
        for _, (wasp, body) in esper.get_components(Wasp, Body):
            for side in -6, 6:
                flap = 3 * math.sin(now * 50) * wasp.awake
                pygame.draw.circle(screen, "#d5e6f2", _xy(body.position + glm.vec2(side, flap - 7)), 5)
            pygame.draw.ellipse(screen, _GOLD, (_xy(body.position - (10, 6)), (20, 12)))
            screen.fill("black", (_xy(body.position - (2, 6)), (4, 12)))
        for _, (player, body) in esper.get_components(Player, Body):
            pygame.draw.line(screen, "black", _xy(body.position), _xy(body.position + player.aim * 17), 4)
            pygame.draw.circle(screen, _MUFFLED if player.safe_seconds > 1 else _TEXT, _xy(body.position), 10)
            pygame.draw.circle(screen, _GOLD if player.has_honey else "#3558a8", _xy(body.position), 6)
            for heart in range(FULL_HEALTH):
                pygame.draw.circle(screen, "#e5484d", (20 + 22 * heart, 16), 8, 0 if heart < player.health else 2)
        self.label(message, (WIDTH / 2, 16))
        self.label(_KEYS, (WIDTH / 2, HEIGHT - 14))

    def overlay(self) -> None:
        """What the engine says of each sound: a line to it, its level, and whether a wall is in the way."""
        audio, ears = self.audio, esper.component_for_entity(the(Player)[0], Body).position
        for _, (zone, place) in esper.get_components(ReverbZone, Transform):
            if zone.half_extents is not None:
                box = _xy(place.position - zone.half_extents), _xy(zone.half_extents * 2)
                pygame.draw.rect(self.screen, _REVERB, box, 1)
        for sound in audio.sounds(loops_only=True):
            if (at := sound.at) is not None:
                heard, walls = audio.explain(sound), audio.acoustics.occlusion(sound)
                colour = "gray" if not heard.audible else _MUFFLED if walls and walls.walls else _CLEAR
                if heard.audible:
                    pygame.draw.line(self.screen, colour, _xy(ears), _xy(at))
                level = f"{round(20 * math.log10(heard.gain))} dB" if heard.audible and heard.gain else heard.state
                shift = f", pitch {heard.pitch:.2f}" if heard.audible and sound.clip == "buzz" else ""
                self.label(f"{sound.clip} {level}{shift}", (at.x, at.y - 28), colour)

        stats = audio.stats
        lines = [
            f"voices: {stats.real_voices} real, {stats.virtual_voices} virtual",
            f"mixer load {stats.mixer_load:.1%}, underruns {stats.underruns}",
            f"output: {stats.device.state}, {stats.latency * 1000:.0f} ms",
            f"music: {audio.music.track}, bar {audio.music.bar}",
            f"reverb: {audio.acoustics.reverb_at(ears).wet:.0%}",
        ]
        self.screen.fill("#14131a", (12, 424, 260, 178))
        self.screen.blit(self.font.render("\n".join(lines), True, _TEXT), (22, 432))
        for row, bus in enumerate(("music", "sfx", "ambient")):
            decibels = 20 * math.log10(max(audio.mixer.meter(bus).peak, 1e-3))
            self._bar(bus, (22, 530 + 22 * row), 80, 160, 1 + decibels / 60, _CLEAR)

    def menu(self, menu: PauseMenu) -> None:
        panel = pygame.Rect(0, 0, 420, 230).move_to(center=(WIDTH // 2, HEIGHT // 2))
        pygame.draw.rect(self.screen, "#14131a", panel, border_radius=8)
        self.label("Paused", (panel.centerx, panel.top + 30))
        for row, (bus, title) in enumerate(SLIDERS.items()):
            volume, colour = self.audio.mixer.bus(bus).user_volume, _GOLD if row == menu.row else _TEXT
            self._bar(title, (panel.left + 30, panel.top + 70 + 36 * row), 130, 230, volume, colour)

    def label(self, text: str, centre: tuple[float, float], colour: str = _TEXT) -> None:
        if text:
            image = self.font.render(f" {text} ", True, colour, "#14131a")
            self.screen.blit(image, image.get_rect(center=centre).clamp(self.screen.get_rect()))

    def _bar(self, title: str, corner: tuple[int, int], indent: int, width: int, share: float, colour: str) -> None:
        x, y = corner
        self.screen.blit(self.font.render(title, True, colour), corner)
        self.screen.fill("#3a3945", (x + indent, y + 3, width, 9))
        self.screen.fill(colour, (x + indent, y + 3, width * min(share, 1), 9))
