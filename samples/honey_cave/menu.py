"""The pause menu and its volume sliders."""

from pathlib import Path

import pygame

from audio_ecs import AudioSystem, LowPass, save_preferences

SLIDERS = {"master": "Everything", "music": "Music", "sfx": "Effects", "ambient": "Surroundings"}
_WORLD_BUSES = ("sfx", "ambient")


class PauseMenu:
    def __init__(self, audio: AudioSystem, preferences: Path) -> None:
        self.audio, self.preferences = audio, preferences
        self.is_open, self.row = False, 0

    def open(self) -> None:
        self.is_open, self.row = True, 0
        for bus in _WORLD_BUSES:
            self.audio.pause(bus)
        self.audio.mixer.bus("music").effects = [LowPass(cutoff_hz=700)]

    def close(self) -> None:
        self.is_open = False
        self.audio.resume()
        self.audio.mixer.bus("music").effects = []
        save_preferences(self.preferences, self.audio)

    def press(self, key: int) -> None:
        self.row = (self.row + (key == pygame.K_DOWN) - (key == pygame.K_UP)) % len(SLIDERS)
        if change := (key == pygame.K_RIGHT) - (key == pygame.K_LEFT):
            # `user_volume` is the player's own: loading a game leaves it alone.
            bus = self.audio.mixer.bus(list(SLIDERS)[self.row])
            bus.user_volume = min(round(bus.user_volume + change / 10, 1), 1)
            self.audio.play("beep", bus=bus.name, volume=0.2, reverb_send=0)  # a new sound plays despite the pause
