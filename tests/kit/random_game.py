"""A game that makes public calls at random. Each method marked `move` is one thing that it may do."""

import random
from contextlib import suppress
from dataclasses import dataclass

import esper
import numpy as np

import audio_ecs as a
from kit.random_values import BUSES, CLIPS, CUES, PIECES, WORDS, Values

WORLDS = ["random level", "random menu"]
MOVES = []

_PARTS = {
    a.AudioSource: (),
    a.Transform: ("position",),
    a.MusicState: ("track",),
    a.AudioListener: (),
    a.Footsteps: (),
    a.ReverbZone: (),
    a.AudioOccluder: (),
}
_COMMANDS = "info master volume play stop stop_all list sources explain listener_position listener_orientation doppler"
_COMMANDS += " distance_scale 3d reset reopen help"


@dataclass
class Body:
    """The game's own position component."""

    place: object


def move(weight, theme=None):
    """A game favours the moves of one theme, to get deep into it."""

    def register(method):
        MOVES.append((method, weight, theme))
        return method

    return register


class RandomGame:
    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.values = values = Values(self.random, self.random.choice([0, 0.03, 0.15, 0.4]))
        self.pick, self.chance = values.pick, values.chance
        theme = self.pick([None, "sounds", "music", "music", "mixer", "scenes"])
        self._weights = [weight * (5 if theme and theme == its_theme else 1) for _, weight, its_theme in MOVES]
        self.rate = self.pick([8000, 8000, 8001, 11_025, 22_050, 44_100, 48_000, 191_999])
        self.audio = self.new_system(self.rate)
        self.handles, self.saves = [], []
        esper.create_entity(a.Transform(), a.AudioListener())
        for _ in range(6):
            with suppress(a.AudioError):
                self.add_piece()
                self.add_cue()
        esper.create_entity(a.MusicState(self.pick([*PIECES, None]), crossfade=self.pick([0, 0.1, 1])))

    def new_system(self, rate):
        options = {"max_voices": self.pick([1, 3, 32]), "assets": self.folder, "hrtf": self.chance(0.05)}
        bodies = a.PositionFrom(Body, lambda body: body.place, facing=lambda body: body.place)
        audio = a.AudioSystem(a.OfflineOutput(rate), position=self.pick([None, bodies]), **options)
        noise = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
        audio.clips.add("one", [1.0], 48_000)
        audio.clips.add("two", [[1.0, -1.0], [-1.0, 1.0]], 1000)
        audio.clips.add("short", noise[:, 0], 11_025)
        audio.clips.add("loud", noise * 100, rate)
        audio.clips.add("tiny_loop", noise, 96_000, loop_start=0.01, loop_end=0.01 + 1 / 96_000)
        audio.clips.load("stream.wav", stream=True)
        return audio

    def step(self):
        (method, _, _), *_ = self.random.choices(MOVES, self._weights)
        with suppress(a.AudioError):
            method(self)

    def entity(self, having=None):
        having = having or self.pick(list(_PARTS))
        return self.pick(sorted(entity for entity, _ in esper.get_component(having)) or [999])

    def part(self, cls):
        entity = self.entity(cls)
        return esper.component_for_entity(entity, cls) if entity != 999 else self.new_part(cls)

    def new_part(self, cls):
        return self.values.component(cls, *_PARTS[cls])

    def seconds(self):
        return self.values.number()

    def or_junk(self, value):
        return self.values.junk() if self.values.wild() and self.chance(0.2) else value

    def keep(self, sound):
        self.handles = [*self.handles[-7:], sound]

    @move(25)
    def tick(self):
        for _ in range(self.pick([1, 1, 1, 5])):
            self.advance(self.pick([0.0, 1e-300, 1e-9, 1e-5, 1.0] if self.values.wild() else [1 / 60, 1 / 60, 0.1]))

    def advance(self, dt):
        if self.chance(0.8):
            esper.clear_dead_entities()
        self.audio.update(dt)

    @move(6, "sounds")
    def spawn(self):
        others = self.random.sample(list(_PARTS), self.pick([0, 1, 2]))
        esper.create_entity(*map(self.new_part, dict.fromkeys([self.pick(list(_PARTS)[:2]), a.Transform, *others])))

    @move(3, "sounds")
    def restructure(self):
        entity, cls = self.entity(), self.pick(list(_PARTS))
        if not esper.entity_exists(entity):
            return
        if self.chance(0.4):
            esper.delete_entity(entity, immediate=self.chance(0.5))
        elif self.chance(0.15):
            esper.add_component(entity, Body(self.or_junk(self.values.vector())))
        elif esper.has_component(entity, cls) and self.chance(0.5):
            esper.remove_component(entity, cls)
        else:
            esper.add_component(entity, self.part(cls) if self.chance(0.3) else self.new_part(cls))

    @move(1)
    def change_world(self):
        if self.chance(0.15):
            esper.clear_database()
            return
        left = esper.current_world
        esper.switch_world(self.pick(WORLDS))
        if left != esper.current_world and self.chance(0.2):
            esper.delete_world(left)

    @move(8, "sounds")
    def edit_component(self):
        self.values.edit(self.part(self.pick([a.AudioSource, *_PARTS])))

    @move(2)
    def walk(self):
        stride = self.values.vector() * 0.2
        for _ in range(4):
            for _, (transform, _) in esper.get_components(a.Transform, self.pick([a.Footsteps, a.AudioSource])):
                transform.position += stride
            self.advance(1 / 60)

    @move(1)
    def report_footfall(self):
        feet, entity = self.audio.footsteps, self.or_junk(self.entity(a.Footsteps))
        self.pick([feet.tread, feet.jump, lambda entity: feet.land(entity, self.seconds())])(entity)

    @move(6, "sounds")
    def play(self):
        place = self.pick([{}, {"at": self.or_junk(self.values.vector())}, {"follow": self.or_junk(self.entity())}])
        source = self.new_part(a.AudioSource)
        fields = {name: value for name, value in vars(source).items() if name in source.kinds}
        for _ in range(self.pick([1, 1, 1, 8])):
            self.keep(self.audio.play(**place, **fields))

    @move(2, "music")
    def take_handle(self):
        self.keep(self.audio.sound(self.or_junk(self.entity(self.pick([a.AudioSource, a.MusicState])))))

    @move(8, "sounds")
    def use_handle(self):
        if not (sounds := self.handles + self.audio.sounds()[:8]):
            return
        sound, seconds = self.pick(sounds), self.or_junk(self.seconds())
        self.pick(
            [
                *(sound.play, sound.pause, sound.resume, sound.stop, sound.restart),
                lambda: sound.stop(seconds),
                lambda: sound.seek(seconds),
                lambda: sound.seek(seconds),
                lambda: sound.fade_to(self.values.number(0, 1000), seconds),
                lambda: setattr(sound, "at", self.values.vector()),
                lambda: setattr(sound, "pitch", self.values.number(0, 64)),
                lambda: setattr(sound, "loop", not sound.loop),
                *[lambda: self.values.edit(sound, a.AudioSource)] * 4,
            ]
        )()

    @move(1, "sounds")
    def control_group(self):
        audio, bus = self.audio, self.or_junk(self.pick([None, *BUSES]))
        self.pick([audio.pause, audio.resume, audio.resume, audio.stop])(bus, loops_only=self.chance(0.3))

    @move(2)
    def change_clips(self):
        clips, name = self.audio.clips, self.or_junk(self.pick(CLIPS))
        loop = {end: self.seconds() for end in ("loop_start", "loop_end") if self.chance(0.3)}
        if self.chance(0.35):
            clips.unload(name)
        elif self.chance(0.5):
            path = self.pick(["file.wav", "long.wav"])
            content = self.pick([path, (self.folder / path).read_bytes()])
            clips.load(self.or_junk(content), name, stream=self.chance(0.7), **loop)
        elif self.chance(0.8):
            samples = np.full((self.pick([1, 2, 5, 700]), self.pick([1, 2, 6])), self.values.coordinate())
            clips.add(name, self.or_junk(samples), self.or_junk(self.pick([1000, 7919, 768_000, self.rate])), **loop)
        else:
            clips.synthesize(name, self.or_junk(a.Recipe(self.pick(list(a.Synth)), duration=0.05)))

    @move(1, "sounds")
    def add_cue(self):
        self.audio.cues[self.pick(CUES)] = self.values.component(a.Cue, "variants")

    @move(1, "sounds")
    def change_cue(self):
        cues, name = self.audio.cues, self.pick(CUES)
        if name in cues:
            cues.pop(name) if self.chance(0.2) else self.values.edit(cues[name])

    @move(1, "music")
    def add_piece(self):
        name = self.pick(PIECES)
        kinds = {"playlist": (a.Playlist, "mode"), "score": (a.Score,)}
        kind = kinds.get(self.pick(PIECES) if self.values.wild() else name, (a.Track, "file", "bpm"))
        self.audio.music.add(name, self.values.component(*kind))

    @move(2, "music")
    def change_piece(self):
        music, name = self.audio.music, self.pick(PIECES)
        if self.chance(0.1):
            music.remove(self.or_junk(name))
        elif name in music.pieces:
            self.values.edit(music.pieces[name])

    @move(4, "music")
    def change_music(self):
        state = self.part(a.MusicState)
        if self.chance(0.15):
            esper.create_entity(self.new_part(a.MusicState))
        elif self.chance(0.4):
            state.track = self.values.name("track")
        else:
            self.values.edit(state)

    @move(2, "music")
    def control_music(self):
        music = self.audio.music.on(self.pick(BUSES)) if self.chance(0.2) else self.audio.music
        if self.chance(0.3):
            fields = self.values.fields(a.AudioSource, ["clip"])
            self.keep(music.stinger(self.values.name(), self.or_junk(self.pick(list(a.Sync))), **fields))
        else:
            self.pick([music.next, music.previous, music.restart])()

    @move(3, "mixer")
    def change_bus(self):
        mixer, name = self.audio.mixer, self.pick(BUSES)
        if name not in (bus.name for bus in mixer.buses):
            mixer.add_bus(name, self.pick(BUSES), **self.values.fields(a.Bus, ["name", "parent"]))
        elif self.chance(0.3) and len(mixer.bus(name).effects) < 4:
            mixer.bus(name).effects.append(self.values.component(a.Effect))
        else:
            self.values.edit(mixer.bus(name))

    @move(1, "mixer")
    def use_snapshot(self):
        mixer, name = self.audio.mixer, self.or_junk(self.pick(WORDS))
        if self.chance(0.4):
            mixer.take_snapshot(name, self.or_junk(self.pick([None, BUSES[:3]])))
        else:
            mixer.restore_snapshot(name if self.chance(0.6) else self.values.component(a.Snapshot), self.seconds())

    @move(2, "mixer")
    def change_settings(self):
        audio, values = self.audio, self.values
        self.pick(
            [
                *[lambda: values.edit(audio.settings)] * 4,
                lambda: values.edit(audio.space),
                lambda: setattr(audio, "space", self.or_junk(values.component(a.Space))),
                lambda: setattr(audio, "max_voices", self.or_junk(self.pick([1, 2, 8, 500]))),
                lambda: setattr(audio, "listener", self.pick([None, values.vector, values.junk])),
                lambda: setattr(audio.acoustics, "raycast", self.pick([None, lambda *_: self.or_junk(0.5)])),
            ]
        )()

    @move(1)
    def type_at_console(self):
        words = [str(self.pick([self.values.coordinate(), self.values.junk(), *CLIPS[:2], "sfx"])) for _ in range(3)]
        reply = self.audio.console(" ".join([self.pick(_COMMANDS.split()), *words[: self.pick(range(4))]]))
        assert isinstance(reply, str)

    @move(3)
    def look(self):
        audio, music = self.audio, self.audio.music
        numbers = [music.position, music.beat, music.bar, music.next_beat(self.pick([0, 5])), music.next_bar()]
        numbers += [audio.heard_time, audio.stats.latency, *audio.mixer.meter(self.pick(BUSES[:5]))]
        numbers += [sound.playhead for sound in self.handles]
        assert np.isfinite([number or 0 for number in numbers]).all()
        for subject in [*self.handles[-2:], self.or_junk(self.entity())]:
            assert str(audio.explain(subject))
            audio.acoustics.occlusion(subject)
            audio.acoustics.binaural(subject)
        audio.acoustics.reverb_at(self.values.vector())
