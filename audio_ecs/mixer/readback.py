"""Read the mixer's live state, all of it at one block boundary."""

from audio_ecs.dsp.compiler import entry
from audio_ecs.dsp.structs import Ints, Table
from audio_ecs.mixer.gate import enter, leave
from audio_ecs.mixer.playback import Playback, catch_up
from audio_ecs.mixer.rows import Pool
from audio_ecs.mixer.state import NOBODY, BusLevels, MixerState


@entry
def read_back(pool: Pool, mixer: MixerState, rows: Ints, playbacks: Table[Playback], levels: Table[BusLevels]) -> int:
    """Copy out the playback of these rows and the levels of the first buses. Returns the clock."""
    enter(mixer.gate)
    clock = mixer.clock
    for position in range(len(rows)):
        row = pool.rows[rows[position]]
        if row.slot != NOBODY:
            playbacks[position] = mixer.voices.slots[row.slot].playback
    for index in range(len(levels)):
        levels[index] = mixer.buses[index].levels
    leave(mixer.gate)
    for position in range(len(rows)):
        row = pool.rows[rows[position]]
        if row.slot == NOBODY:
            playbacks[position] = row.playback
            if row.playback.clock >= 0:
                catch_up(playbacks[position], clock)
    return clock
