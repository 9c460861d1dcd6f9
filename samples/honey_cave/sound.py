"""How the game's audio is set up. What makes a sound, and where, is in the components of `level.py`."""

from level import HEIGHT, TILE, WIDTH, Body, Bullet, Door, Honey, Player, Wasp
from synth import BPM, STEP_VARIANTS, add_clips

from audio_ecs import AudioSystem, Cue, MusicLevel, PositionFrom, Score, TopDown, Track, register_component


def open_audio() -> AudioSystem:
    # A loop fades out within half the screen, so that each place has its own sound, and it pans over that range.
    space = TopDown((WIDTH, HEIGHT), units_per_metre=TILE, pan_width=8 * TILE)
    space.loop_min_distance, space.loop_max_distance = 3 * TILE, 10 * TILE
    audio = AudioSystem(space=space, position=PositionFrom(Body, "position"))
    audio.settings.doppler_scale = 3  # it is off in 2D; a true shift would be too slight at a wasp's speed
    add_clips(audio)

    steps = {s: [f"{s} step {variant}" for variant in range(STEP_VARIANTS)] for s in ("grass", "wood", "stone")}
    audio.cues.add("step", Cue(switches=steps, pitch=(0.95, 1.05), volume=(0.8, 1)))
    audio.cues.add("shot", Cue(["gunshot"], pitch=(0.9, 1.1), defaults={"volume": 0.6}, max_instances=4))

    # A fight breaks in on the next beat, and ebbs away from the next bar.
    audio.music.add("calm", Track("calm music", bpm=BPM))
    audio.music.add("combat", Track("combat music", bpm=BPM))
    calm, combat = MusicLevel("calm", sync="bar", crossfade=2), MusicLevel("combat", sync="beat", crossfade=0.1)
    audio.music.add("score", Score({"calm": calm, "combat": combat}))

    # With these, a scene file is the whole saved game.
    for component in (Body, Bullet, Door, Honey, Player, Wasp):
        register_component(component, audio)
    return audio
