"""Play samples from a direction, and measure what the two ears get."""

from functools import cache

import numpy as np
from scipy import signal

TICK = 800
THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-5, 12) / 3)  # 315 Hz to 12.5 kHz
AHEAD, RIGHT, LEFT = (0, 0, -1), (1, 0, 0), (-1, 0, 0)
HEADROOM = 16  # keeps the limiter out of it


def render(audio, samples, path, tick_frames=TICK, seconds_after=0.0, **fields):
    """One voice as (frames, 2), for a listener at the origin. `path` is a position, or one for each tick."""
    rate, path = audio.output.sample_rate, np.atleast_2d(path)
    delay, frames = round(audio.mixer.limiter_delay * rate), len(samples) + round(seconds_after * rate)
    sound = audio.play(audio.clips.add("sound", samples / HEADROOM, rate), at=path[0], doppler=0, **fields)
    for tick in range(-(-(frames + delay) // tick_frames)):
        sound.at = path[min(tick, len(path) - 1)]
        audio.update(tick_frames / rate)
    audio.update(0.1)
    return audio.output.take()[delay : delay + frames].astype(float) * HEADROOM


def impulse_response(audio, position):
    """Left and right, as rows."""
    return render(audio, signal.unit_impulse(int(audio.output.sample_rate * 0.012)), position).T


def towards(azimuth_degrees, elevation_degrees=0):
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_degrees), np.radians(elevation_degrees))
    return np.stack([np.sin(azimuth) * np.cos(elevation), np.sin(elevation), -np.cos(azimuth) * np.cos(elevation)], -1)


def band_db(responses, rate, centres_hz=THIRD_OCTAVES_HZ):
    power, hz = np.abs(np.fft.rfft(responses, 8192)) ** 2, np.fft.rfftfreq(8192, 1 / rate)
    bands = [power[..., (hz >= centre / 2 ** (1 / 6)) & (hz < centre * 2 ** (1 / 6))] for centre in centres_hz]
    return 10 * np.log10(np.stack([band.mean(axis=-1) for band in bands], axis=-1))


@cache
def low_pass(rate):
    return signal.butter(4, 1500, fs=rate, output="sos")


def left_ear_lag(ears, rate):
    """Seconds, from the peak of the low-passed ears' cross-correlation."""
    left, right = signal.sosfilt(low_pass(rate), np.pad(ears, [(0, 0), (0, 256)]))
    correlation = signal.correlate(left, right)
    peak = correlation.argmax()
    before, top, after = correlation[peak - 1 : peak + 2]
    return (peak - len(right) + 1 + (after - before) / (2 * (2 * top - before - after))) / rate


def pink_db(ears, rate, top_hz=12_000):
    hz = np.geomspace(100, top_hz, 400)
    return [10 * np.log10(np.mean(np.abs(signal.freqz(ear, worN=hz, fs=rate)[1]) ** 2)) for ear in ears]
