"""Read the mixer's live state, all of it at one block boundary."""

from audio_ecs.mixer.lock import enter, leave
from audio_ecs.mixer.playback import Playback, catch_up
from audio_ecs.mixer.state import NOBODY, BusLevels, MixerState
from audio_ecs.native.kernels import entry
from audio_ecs.native.structs import Ints, Struct, Table
from audio_ecs.spatial.rows import Pool


class Readback(Struct):
    """Which rows to read, and room for what is read."""

    rows: Ints
    playbacks: Table[Playback]
    levels: Table[BusLevels]


@entry
def read_back(pool: Pool, mixer: MixerState, readback: Readback, row_count: int, bus_count: int) -> int:
    """Copy out the playback of the first rows that are listed, and the levels of the first buses. Returns the clock."""
    rows, playbacks, levels = readback.rows, readback.playbacks, readback.levels
    enter(mixer.mixer_lock)
    clock = mixer.clock
    for position in range(row_count):
        row = pool.rows[rows[position]]
        if row.slot != NOBODY:
            playbacks[position] = mixer.voices.slots[row.slot].playback
    for index in range(bus_count):
        levels[index] = mixer.buses[index].levels
    leave(mixer.mixer_lock)
    for position in range(row_count):
        row = pool.rows[rows[position]]
        if row.slot == NOBODY:
            playbacks[position] = row.playback
            if row.playback.clock >= 0:
                catch_up(playbacks[position], clock)
    return clock
