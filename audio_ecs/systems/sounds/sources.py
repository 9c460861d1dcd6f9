"""Give each `AudioSource` on an entity its `Sound`, and stop the sound when the component goes."""

import copy

from audio_ecs.components.base import observe, stop_observing
from audio_ecs.components.source import AudioSource
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.cues import remove_defaults
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.world.membership import Member, Tracker, is_alive
from audio_ecs.systems.world.worlds import World


class Sources(Tracker[AudioSource]):
    """One world's. A member's `state` is its sound."""

    def __init__(self, sounds: Sounds, world: World) -> None:
        self._sounds, self._world = sounds, world
        self.arrived: list[Sound] = []
        """Those that have yet to be started. Loading a saved game resumes them first."""

    def add(self, member: Member[AudioSource]) -> None:
        if member.state is None:
            sound = self._sounds.new(member.component)
            sound.entity, sound.world, sound.is_component = member.entity, self._world, True
            sound.anchor, sound.playing_when_added, member.state = member.anchor, member.component.playing, sound
        else:
            self.move(member)
        if not self._sounds.closed:
            observe(member.component, member.state)
        self.arrived.append(member.state)

    def move(self, member: Member[AudioSource]) -> None:
        self._sounds.reanchor(member.state, member.anchor)

    def remove(self, member: Member[AudioSource]) -> None:
        sound, source = member.state, member.component
        stop_observing(source, sound)
        sound._levels = None
        # The component is the game's again, and may be put on another entity as it is.
        sound.source, sound.retired, sound.is_component = copy.copy(source), True, False
        if sound.instance:
            observe(sound.source, sound)
        remove_defaults(source, sound.cue_defaults)
        self._sounds.reanchor(sound, None)
        self._sounds.stop(sound, EndReason.REMOVED)

    def after_changes(self) -> None:
        """Sounds from `audio.play(follow=...)` stay where their entity was last, and loops stop with it."""
        sounds, followers = self._sounds, self._world.followers
        for sound, (entity, record) in list(followers.items()):
            anchor = sounds.poses.anchor_in(record) if is_alive(entity, record) else None
            if anchor is not sound.anchor:
                sounds.reanchor(sound, anchor)
            if anchor is None:
                del followers[sound]
                if sound.source.loop:
                    sound.retired = True
                    sounds.stop(sound, EndReason.REMOVED)

    def start_arrived(self) -> None:
        if not self.arrived:
            return
        sounds = self._sounds
        for sound in self.arrived:
            if sound.source.playing and sound.instance is None:
                sounds.commands.pop(sound, None)
                sounds.start(sound, at_next_tick=True)
        self.arrived = []


def sources_of(world: World) -> Sources:
    sources: Sources = world.trackers[AudioSource]
    return sources
