"""Choose which sounds get voices: by priority, then audibility, then youth."""

import math

from audio_ecs.mixer.state import MASTER, NOBODY, UNLIMITED_VOICES, MixerState
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.structs import Ints
from audio_ecs.spatial.placing import locate
from audio_ecs.spatial.rows import FADE_BACK_IN, RESTORE, START, STOP, Pool, Row, is_spatial, mark_changed, take_writes

INAUDIBLE = 1e-5
TRAVEL_METRES_PER_SECOND = 343.0
SOON_SECONDS = 0.25
"""A start due within this time competes for a voice. A later one gets a voice only if there is one to spare."""

# A rank is one integer: priority, then loudness, then serial number.
_SERIAL_BITS = 38
_LOUDNESS_BITS = 14
_STEPS_PER_DOUBLING = 64
_FAVOUR = 21  # 2 dB, in steps
_PROTECTED = 256
_NO_RANK = 0
_FEWEST_CONTENDERS = 64


@inlined
def first_wait(pool: Pool, row: Row, mixer: MixerState, clock: int) -> int:
    """Frames from `clock` until a new sound starts."""
    delay = row.fields.delay
    if row.travels and is_spatial(pool, row) and row.relation.distance_gain > 0:
        delay += row.relation.distance / (pool.settings.units_per_metre * TRAVEL_METRES_PER_SECOND)
    wait = int(min(delay, 1e9) * mixer.sample_rate + 0.5)
    if not math.isnan(row.fields.start_at):
        wait += int(row.fields.start_at * mixer.sample_rate + 0.5) - clock
    return max(wait, 0)


@inlined
def _rank(pool: Pool, mixer: MixerState, index: int, clock: int) -> int:
    row = pool.rows[index]
    fields = row.fields
    gain = locate(pool, row) if is_spatial(pool, row) else 1.0
    if math.isnan(gain):
        row.invalid, row.stop_seconds, row.stop_at = True, 0.0, math.nan
        row.requests |= STOP
        mark_changed(pool, index)
        return _NO_RANK
    if (gain == 0 and not row.protected) or fields.paused or row.held or not row.attached:
        return _NO_RANK
    if (row.requests & STOP and row.stop_seconds == 0 and math.isnan(row.stop_at)) or fields.pitch == 0:
        return _NO_RANK
    fading = row.playback.stopping and not row.requests & FADE_BACK_IN
    volume = row.level if fading else max(fields.volume, row.level)
    audibility = gain * volume * pool.bus_gains[fields.bus]
    if audibility < INAUDIBLE and not row.protected:
        return _NO_RANK

    wait = row.starts_at - clock
    if row.requests & (START | RESTORE):
        wait = first_wait(pool, row, mixer, clock) if row.requests & START else row.playback.wait
    if wait > SOON_SECONDS * mixer.sample_rate and not row.protected:
        return max(1, (1 << _SERIAL_BITS) - wait)
    loudness = int(_STEPS_PER_DOUBLING * math.log2(min(max(audibility / INAUDIBLE, 1.0), 1e30)))
    priority = 1 + fields.priority + (_PROTECTED if row.protected else 0)
    return ((priority << _LOUDNESS_BITS) + loudness + (_FAVOUR if row.favoured else 0) << _SERIAL_BITS) + row.serial


@inlined
def _heeds_walls(pool: Pool) -> bool:
    return pool.settings.walls and pool.settings.occlusion


@kernel
def _behind_walls(pool: Pool, index: int, rank: int) -> int:
    """The rank, less what the row's last ray says that walls take away."""
    row = pool.rows[index]
    if not (_heeds_walls(pool) and row.obstruction.walls and is_spatial(pool, row)):
        return rank
    loudness = (rank >> _SERIAL_BITS) & ((1 << _LOUDNESS_BITS) - 1)
    lost = int(-_STEPS_PER_DOUBLING * math.log2(max(row.obstruction.transmission, 1e-30)))
    return rank - (min(lost, loudness) << _SERIAL_BITS)


@inlined
def _weigh_buses(pool: Pool, mixer: MixerState) -> None:
    """Each bus's gain through its ancestors, counting one that is on the move at its louder end."""
    order = mixer.routing.order
    for position in range(len(order) - 1, -1, -1):
        index = order[position]
        volume, trim = mixer.buses[index].levels.volume, mixer.buses[index].trim
        above = 1.0 if index == MASTER else pool.bus_gains[mixer.routing.buses[index].parent]
        own = max(volume.value, volume.target) * max(trim.value, trim.target)
        pool.bus_gains[index] = min(above * own * mixer.buses[index].levels.duck, 1e20)


@kernel
def _keep_highest(rows: Ints, ranks: Ints, count: int, keep: int) -> None:
    """Quickselect: move the `keep` highest ranks to the front."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = ranks[(low + high) // 2], low, high
        while left <= right:
            while ranks[left] > pivot:
                left += 1
            while ranks[right] < pivot:
                right -= 1
            if left <= right:
                rows[left], rows[right] = rows[right], rows[left]
                ranks[left], ranks[right] = ranks[right], ranks[left]
                left, right = left + 1, right - 1
        if keep <= right:
            high = right
        elif keep >= left:
            low = left
        else:
            return


@inlined
def _allocate(pool: Pool, index: int, rank: int) -> None:
    pool.rows[index].place = pool.allocated_count
    pool.allocated[pool.allocated_count], pool.allocated_ranks[pool.allocated_count] = index, rank
    pool.allocated_count += 1
    mark_changed(pool, index)


@kernel
def deallocate(pool: Pool, index: int) -> None:
    place, last = pool.rows[index].place, pool.allocated_count - 1
    if place != NOBODY:
        pool.allocated[place], pool.allocated_ranks[place] = pool.allocated[last], pool.allocated_ranks[last]
        pool.rows[pool.allocated[place]].place = place
        pool.rows[index].place = NOBODY
        pool.allocated_count = last


@inlined
def _offer(pool: Pool, index: int, rank: int) -> None:
    """Choose one more sound, in place of the weakest if all voices are taken."""
    if pool.allocated_count >= pool.max_voices + pool.protected_count:
        weakest, least = NOBODY, rank
        for place in range(pool.allocated_count):
            if pool.allocated_ranks[place] < least:
                weakest, least = place, pool.allocated_ranks[place]
        if weakest == NOBODY:
            return
        victim = pool.allocated[weakest]
        pool.steals += pool.rows[victim].slot != NOBODY and least >> _SERIAL_BITS > 0
        deallocate(pool, victim)
        mark_changed(pool, victim)
    _allocate(pool, index, rank)


@kernel
def _allocate_best(pool: Pool, count: int, keep: int) -> None:
    """Of the first `count` candidates."""
    if keep < count:
        _keep_highest(pool.candidates, pool.candidate_ranks, count, keep)
    for position in range(count):
        index, rank = pool.candidates[position], pool.candidate_ranks[position]
        if position < keep:
            _allocate(pool, index, rank)
        else:
            pool.steals += pool.rows[index].slot != NOBODY and rank >> _SERIAL_BITS > 0


@entry
def allocate_voices(pool: Pool, mixer: MixerState, everything: bool, in_tick: bool) -> None:
    """Rank every sound afresh, or only those that have changed, against the last allocation.

    Among walls, ranking them all keeps more sounds than there are voices. Those get their rays, and then
    `reallocate_after_rays` decides.
    """
    clock, count, protected = mixer.clock, 0, 0
    _weigh_buses(pool, mixer)
    for position in range(pool.used if everything else pool.changed_count):
        index = position if everything else pool.changed[position]
        row = pool.rows[index]
        if not row.live:
            continue
        take_writes(pool, index, in_tick)
        if row.place != NOBODY or row.due <= clock:
            mark_changed(pool, index)
            deallocate(pool, index)
        rank = _rank(pool, mixer, index, clock)
        if rank != _NO_RANK:
            pool.candidates[count], pool.candidate_ranks[count] = index, rank
            count += 1
            protected += row.protected

    if not everything:
        for position in range(count):
            index = pool.candidates[position]
            _offer(pool, index, _behind_walls(pool, index, pool.candidate_ranks[position]))
        return
    pool.protected_count = min(protected, UNLIMITED_VOICES)
    contenders = max(pool.max_voices, _FEWEST_CONTENDERS) if _heeds_walls(pool) else 0
    _allocate_best(pool, count, pool.max_voices + pool.protected_count + contenders)


@entry
def reallocate_after_rays(pool: Pool) -> None:
    """Choose again among the allocated, now that their walls are known."""
    count, keep, pool.allocated_count = pool.allocated_count, pool.max_voices + pool.protected_count, 0
    if keep < count:
        _keep_highest(pool.allocated, pool.allocated_ranks, count, keep)
    for place in range(count):
        index = pool.candidates[place] = pool.allocated[place]
        row, rank = pool.rows[index], pool.allocated_ranks[place]
        # Moving up on trust would be heard as a burst through the wall.
        on_trust = place >= keep and is_spatial(pool, row) and not (row.obstruction.measured or row.obstruction.age)
        pool.candidate_ranks[place] = _NO_RANK if on_trust and row.slot == NOBODY else _behind_walls(pool, index, rank)
        row.place, row.obstruction.contending = NOBODY, True
    _allocate_best(pool, count, keep)
