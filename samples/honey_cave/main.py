"""Honey Cave: steal the wasps' honey, and bring it back to the campfire."""

import argparse
from pathlib import Path

import esper
import pygame
from drawing import Painter
from level import HEIGHT, WIDTH, new_game
from menu import PauseMenu
from pyglm import glm
from rules import Rules
from sound import open_audio

from audio_ecs import AudioSystem, SceneError, load_preferences, load_scene, save_scene


class Game:
    def __init__(self, screen: pygame.Surface, audio: AudioSystem, saves: Path) -> None:
        self.audio, self.quick_save = audio, saves / "quick_save.json"
        self.painter, self.rules = Painter(screen, audio), Rules(audio, self.say)
        self.menu = PauseMenu(audio, saves / "preferences.json")
        self.show_overlay, self.message, self.message_until = False, "", 0
        esper.add_processor(self.rules)
        esper.add_processor(audio, priority=-100)
        new_game()
        self.say("Steal the honey from the cave")
        try:
            load_preferences(self.menu.preferences, audio)
        except SceneError as error:
            self.say(str(error))

    def say(self, message: str) -> None:
        self.message, self.message_until = message, pygame.time.get_ticks() + 2500
        print(message, flush=True)

    def run(self) -> None:
        clock = pygame.Clock()
        while True:
            dt = min(clock.tick(60) / 1000, 0.05)  # a longer step could pass through a wall
            for event in pygame.event.get():
                if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_q):
                    if self.menu.is_open:
                        self.menu.close()  # which saves the sliders
                    return
                if event.type == pygame.KEYDOWN:
                    self.press(event.key)

            if self.menu.is_open:
                self.audio.update()  # the world stands still, and the music goes on
            else:
                held = pygame.key.get_pressed()
                across, down = held[pygame.K_RIGHT] - held[pygame.K_LEFT], held[pygame.K_DOWN] - held[pygame.K_UP]
                self.rules.heading = glm.vec2(across, down)
                esper.process(dt)

            self.painter.world(self.message if pygame.time.get_ticks() < self.message_until else "")
            if self.show_overlay:
                self.painter.overlay()
            if self.menu.is_open:
                self.painter.menu(self.menu)
            pygame.display.flip()

    def press(self, key: int) -> None:
        try:
            if key == pygame.K_F3:
                self.show_overlay = not self.show_overlay
            elif key == pygame.K_ESCAPE and self.menu.is_open:
                self.menu.close()
                self.say("Resumed")
            elif key == pygame.K_ESCAPE:
                self.menu.open()
                self.say("Paused")
            elif self.menu.is_open:
                self.menu.press(key)
            elif key == pygame.K_SPACE:
                self.rules.shoot()
            elif key == pygame.K_e:
                self.rules.use_door()
            elif key == pygame.K_n:
                new_game()
            elif key == pygame.K_F5:
                save_scene(self.quick_save, self.audio)
                self.say("Saved")
            elif key == pygame.K_F9 and not self.quick_save.exists():
                self.say("Nothing is saved yet")
            elif key == pygame.K_F9:
                load_scene(self.quick_save, self.audio)
                self.say("Loaded")
        except SceneError as error:  # a damaged save or a full disk: the game goes on as it was
            self.say(str(error))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saves", type=Path, help="the folder for saves and preferences (default: the user's own)")
    saves = parser.parse_args().saves or Path(pygame.system.get_pref_path("audio_ecs", "honey_cave"))
    saves.mkdir(parents=True, exist_ok=True)

    # Not `pygame.init()`, which would also open pygame's own mixer.
    pygame.display.init()
    pygame.font.init()
    pygame.display.set_caption("Honey Cave")
    screen = pygame.display.set_mode((WIDTH, HEIGHT))
    with open_audio() as audio:
        Game(screen, audio, saves).run()
    pygame.quit()


if __name__ == "__main__":
    main()
