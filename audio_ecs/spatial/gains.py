"""How each sound with a voice reaches the ears: pan or bearing, Doppler, walls, air and the reverb send."""

import math

from audio_ecs.dsp.geometry import dot, length, point, put
from audio_ecs.dsp.low_pass import low_pass_amount
from audio_ecs.mixer.samples import Samples
from audio_ecs.mixer.state import NOBODY, Mix, MixerState
from audio_ecs.native.kernels import entry, inlined
from audio_ecs.native.memory import view
from audio_ecs.native.vectors import Quad, quad, splat
from audio_ecs.spatial.far_voices import pan_like_head
from audio_ecs.spatial.motion import SPEED_OF_SOUND, Motion, velocity_of
from audio_ecs.spatial.rows import Listener, Obstruction, Pool, Pose, Row, SpatialSettings, is_spatial

MOST_DOPPLER = 4.0
OCCLUSION_SECONDS = 0.06
WALL_CUTOFF_HZ = 400.0
"""Behind walls the cutoff falls towards this."""

_AIR_GAIN_PER_METRE = 0.99426  # at this frequency:
_AIR_HZ = 5000.0
_LOWEST_CUTOFF_HZ = 10.0
_DETAIL_HYSTERESIS = 1.1


@inlined
def _pan(mix: Mix, sine: float, gain: float, stereo: bool) -> None:
    """The Web Audio equal-power law, from the sine of the azimuth."""
    mix.second_left = mix.second_right = 0.0
    if not stereo:
        mix.left, mix.right = gain * math.sqrt((1 - sine) / 2), gain * math.sqrt((1 + sine) / 2)
    elif sine <= 0:
        mix.left, mix.right = gain, 0.0
        mix.second_left, mix.second_right = -gain * sine, gain * math.sqrt(1 - sine * sine)
    else:
        mix.left, mix.right = gain * math.sqrt(1 - sine * sine), gain * sine
        mix.second_right = gain


@inlined
def _pan_sine(pan: float) -> float:
    return math.sin(min(max(pan, -1.0), 1.0) * math.pi / 2)


@inlined
def _take_bearing(settings: SpatialSettings, listener: Listener, row: Row) -> float:
    """Set the direction that the sound comes from, and return the sine to pan by."""
    offset = point(row.relation.offset)
    right, ahead = dot(offset, point(listener.right)), dot(offset, point(listener.forward))
    if settings.flat:
        # The ears are off the plane, so a sound passes the centre without flipping sides.
        apart = settings.pan_width / 3
        bearing = quad(right, apart, ahead, 0.0) if settings.top_down else quad(right, ahead, apart, 0.0)
        sine = _pan_sine(right / settings.pan_width)
    else:
        bearing = quad(right, dot(offset, point(listener.up)), ahead, 0.0)
        level = math.sqrt(right * right + ahead * ahead)
        sine = min(max(right / level, -1.0), 1.0) if level > 1e-5 * length(bearing) else 0.0
    size = length(bearing)
    put(row.bearing, bearing * splat(1 / size if size > 1e-15 else 0.0))
    return sine


@inlined
def _velocity(pose: Pose, motion: Motion) -> Quad:
    return point(pose.velocity) if pose.has_velocity else velocity_of(motion)


@inlined
def _doppler(settings: SpatialSettings, listener: Listener, row: Row) -> float:
    offset = point(row.relation.offset)
    scale = settings.doppler_scale * row.fields.doppler
    scale /= -length(offset) * settings.units_per_metre * SPEED_OF_SOUND
    # As parts of the speed of sound, along the line from the source to the listener.
    source = dot(_velocity(row.pose, row.motion), offset) * scale
    ears = dot(_velocity(listener.pose, listener.motion), offset) * scale
    if not math.isfinite(source + ears):
        return 1.0
    return min(max((1 - min(ears, 0.99)) / (1 - min(source, 0.99)), 1 / MOST_DOPPLER), MOST_DOPPLER)


def cutoff_behind_walls(passed: float, sample_rate: float) -> float:
    """In hertz, for walls that let this much volume through."""
    return math.atan2(math.tan(math.pi * WALL_CUTOFF_HZ / sample_rate), (1 - passed) ** 2) * sample_rate / math.pi


@inlined
def _forget_walls(obstruction: Obstruction) -> None:
    """Mark the walls as not measured. Their last transmission stays, as a guess until the sound's next ray."""
    obstruction.measured = obstruction.settled = False
    obstruction.age, obstruction.contending = obstruction.age if obstruction.contending else 0, False


@inlined
def _through_walls(obstruction: Obstruction, settings: SpatialSettings, approach: float) -> float:
    """`approach` is 0 between ticks, when no ray is cast. The first ray must still take effect at once."""
    ticking = approach > 0
    if ticking and not (settings.occlusion and settings.walls):
        obstruction.measured, obstruction.transmission = settings.occlusion, 1.0
        obstruction.walls = obstruction.age = 0
    target = obstruction.transmission if settings.occlusion and obstruction.walls else 1.0
    gap = (obstruction.passed - target) * (1 - approach) if obstruction.settled else 0.0
    obstruction.passed = target + gap if abs(gap) > 1e-4 else target
    obstruction.settled, obstruction.contending = obstruction.settled or ticking, False
    return obstruction.passed


@inlined
def _air_low_pass(settings: SpatialSettings, row: Row, sample_rate: float) -> float:
    """To the fourth power, for a filter with the air's own gain at 5 kHz."""
    metres = max(row.relation.distance - row.relation.min_distance, 0.0) / settings.units_per_metre
    power_lost = math.pow(_AIR_GAIN_PER_METRE, -2 * min(metres * row.fields.rolloff, 1000.0)) - 1
    return power_lost * math.pow(low_pass_amount(min(_AIR_HZ, sample_rate / 4), sample_rate), 4)


@entry
def compute_gains(pool: Pool, mixer: MixerState, seconds: float) -> None:
    settings, rate = pool.settings, mixer.sample_rate
    approach = 1 - math.exp(-seconds / OCCLUSION_SECONDS)
    wall_low_pass, most_low_pass = low_pass_amount(WALL_CUTOFF_HZ, rate), low_pass_amount(_LOWEST_CUTOFF_HZ, rate)
    for position in range(pool.changed_count):
        row = pool.rows[pool.changed[position]]
        if row.place == NOBODY:
            _forget_walls(row.obstruction)
            continue
        fields, relation, mix = row.fields, row.relation, row.mix
        was_binaural, row.binaural, row.doppler = row.binaural, False, 1.0
        low_pass = 0.0 if math.isnan(fields.low_pass_hz) else math.pow(low_pass_amount(fields.low_pass_hz, rate), 4)
        placed = is_spatial(pool, row) and relation.listener != NOBODY
        if placed:
            listener = pool.listeners[relation.listener]
            passed = _through_walls(row.obstruction, settings, approach)
            gain = relation.distance_gain * relation.cone_gain * passed
            sine = _take_bearing(settings, listener, row)
            row.doppler = _doppler(settings, listener, row)
            if passed < 1:
                low_pass += math.pow(wall_low_pass * (1 - passed) * (1 - passed), 4)
            if settings.air_absorption:
                low_pass += _air_low_pass(settings, row, rate)
            reach = settings.binaural_distance * (_DETAIL_HYSTERESIS if was_binaural else 1.0)
            row.binaural = settings.binaural.function != 0 and relation.distance <= reach
        else:
            gain, sine = 1.0, _pan_sine(fields.pan)
            _forget_walls(row.obstruction)

        stereo = view(Samples, row.samples).channels == 2
        if placed and len(settings.ear_gains) and not row.binaural:
            pan_like_head(mix, settings.ear_gains, row.bearing, gain, stereo)
        else:
            _pan(mix, sine, gain, stereo)
        if row.binaural:
            mix.left = gain
        mix.low_pass = min(math.sqrt(math.sqrt(low_pass)), most_low_pass) if low_pass > 0 else 0.0
        send = mixer.routing.buses[fields.bus].reverb_send if math.isnan(fields.reverb_send) else fields.reverb_send
        mix.send = gain * send * math.sqrt(0.5) if settings.reverb else 0.0
