"""Last processor: publish the tick's changes as one batch, mix its frames, and clear away what has finished."""

import esper

from audio_ecs.components.source import AudioSource, OnFinish
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.world.membership import is_alive
from audio_ecs.systems.world.worlds import World


class Push:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._voices = engine, engine.renderer.state.voices

    def process(self, tick: Tick) -> None:
        engine = self._engine
        sounds, feeder = engine.sounds, engine.clips.feeder
        if engine.mixer.blends:
            engine.mixer.advance_blends()
        engine.mixer.tree.sync_effects()
        engine.renderer.pace(tick.seconds)
        sounds.publish()
        if feeder.in_use and not engine.output.live:
            feeder.fill()
        engine.output.push(tick.seconds)
        if feeder.failed:
            self._fail_damaged_streams()
        if self._voices.finished or sounds.pool.state.changed_count:  # so that this tick tells of what it has ended
            sounds.publish()
        if sounds.finished:
            self._clear_finished(tick.world)
        sounds.free_unused()

    def _fail_damaged_streams(self) -> None:
        self._engine.clips.feeder.failed = False
        for instance in self._engine.sounds.instances.values():
            if instance.clip and instance.clip.data.error:
                self._engine.sounds.fail(instance, str(instance.clip.data.error))

    def _clear_finished(self, world: World) -> None:
        sounds, sources = self._engine.sounds, world.having(AudioSource).members
        finished, sounds.finished = sounds.finished, []
        for sound in finished:
            source = sound.source
            if source.on_finish is OnFinish.KEEP or source.playing or sound.retired:
                continue
            if sound.world is not world:
                sounds.finished.append(sound)
                continue
            member = sources.get(sound.entity or 0)
            if member and is_alive(member.entity, member.record) and member.record.get(AudioSource) is source:
                if source.on_finish is OnFinish.DELETE_ENTITY:
                    esper.delete_entity(member.entity)
                else:
                    esper.remove_component(member.entity, AudioSource)
