"""Standard measures of an impulse response, shared by the reverb's tests and its comparison with OpenAL Soft."""

import math

import numpy as np
from scipy import signal


def band(samples, low_hz, high_hz, rate):
    return signal.sosfilt(signal.butter(4, (low_hz, high_hz), "bandpass", fs=rate, output="sos"), samples, axis=0)


def decay_time(response, rate, low_hz=354, high_hz=1414):
    """T30 of ISO 3382: a line through Schroeder's backward integral, from -5 to -35 dB.

    The default band is the 500 Hz and 1 kHz octaves.
    """
    remaining = np.cumsum((band(response, low_hz, high_hz, rate) ** 2).sum(axis=1)[::-1])[::-1]
    level = 10 * np.log10(remaining / remaining[0] + 1e-30)
    (frames,) = np.nonzero((level <= -5) & (level >= -35))
    return -60 / np.polyfit(frames / rate, level[frames], 1)[0]


def onset(response):
    """The first frame within 40 dB of the peak."""
    size = np.abs(response).max(axis=1)
    return int(np.argmax(size > size.max() / 100))


def echo_density(samples, rate):
    """Abel and Huang's normalised echo density, averaged over 20 ms windows. Gaussian noise scores 1."""
    width = rate // 50
    windows = samples[: len(samples) // width * width].reshape(-1, width, 2)
    return float((np.abs(windows) > windows.std(axis=1, keepdims=True)).mean() / math.erfc(math.sqrt(0.5)))


def without_decay(samples, rate):
    """A tail with its straight fall in decibels undone."""
    width = rate // 50
    levels = np.log(samples[: len(samples) // width * width].reshape(-1, 2 * width).std(axis=1))
    return (
        samples * np.exp(-np.polyfit(np.arange(len(levels)), levels, 1)[0] * np.arange(len(samples)) / width)[:, None]
    )


def spectral_flatness(tail, rate):
    """Geometric over arithmetic mean of the power spectrum, averaged over 200 Hz bands from 200 Hz to 3 kHz.

    Bands keep a gentle tilt from counting. Gaussian noise scores 0.56, and ringing tones score less.
    """
    power = np.abs(np.fft.rfft(without_decay(tail, rate), axis=0)) ** 2
    hertz = np.fft.rfftfreq(len(tail), 1 / rate)
    bands = [power[(hertz >= low) & (hertz < low + 200)] for low in range(200, 3000, 200)]
    return float(np.mean([np.exp(np.log(bins).mean(axis=0)) / bins.mean(axis=0) for bins in bands]))


def channel_correlation(tail, rate):
    """The greatest correlation of left and right within a millisecond either way, as in ISO 3382's IACC."""
    left, right = without_decay(tail, rate).T
    products = signal.correlate(left, right)[len(left) - 1 - rate // 1000 : len(left) + rate // 1000]
    return float(np.abs(products).max() / np.sqrt((left @ left) * (right @ right)))
