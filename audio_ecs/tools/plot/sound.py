"""Render a scene into a fixed number of columns, and draw its waveform, spectrogram and voices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from audio_ecs.assets.reader import Frames
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.tools.plot.text import INK, MUTED
from audio_ecs.tools.wav import TICK

_COLUMNS, _BANDS = 576, 200
_LOWEST_HZ, _HIGHEST_HZ = 40, 20_000
_WINDOW_SECONDS = 0.04
_RANGE_DB = 70
_TICKS_A_BATCH = 60
_REAL = "real (playing or delayed)"  # a delayed sound takes a spare voice early
_CHANNEL_COLOURS = {"left": "#34506e", "right": "#2f7f86"}


class Recording:
    """A column keeps the extremes of its stretch of time, so the shortest sound shows in the longest plot."""

    def __init__(self, seconds: float, sample_rate: int) -> None:
        self.seconds, self._frames = seconds, round(seconds * sample_rate)
        columns = min(_COLUMNS, self._frames)
        self.lowest, self.highest = np.full((columns, 2), np.inf), np.full((columns, 2), -np.inf)
        self.power = np.zeros((columns, _BANDS))
        self.ticks = math.ceil(seconds / TICK - 1e-6)
        self.voices = np.zeros((min(_COLUMNS, self.ticks), 2), int)  # real, virtual
        self.highest_hz = min(_HIGHEST_HZ, sample_rate / 2)

        size = 2 ** round(math.log2(_WINDOW_SECONDS * sample_rate))
        window = np.hanning(size)
        self._window = (2 * window / window.sum()).astype(np.float32)  # a full-scale sine reads 0 dB
        self._hop = min(size // 2, self._frames // columns)
        edges = np.geomspace(_LOWEST_HZ, self.highest_hz, _BANDS + 1)
        self._bins = np.round(edges * size / sample_rate).astype(int)
        self._unread = np.zeros((size // 2, 2), np.float32)  # so that the first window is centred on time 0
        self._heard = self._windows = 0

    def hear(self, frames: Frames) -> None:
        places = self._heard + np.arange(len(frames))
        self._keep(np.minimum, self.lowest, places, frames)
        self._keep(np.maximum, self.highest, places, frames)
        self._heard += len(frames)
        self._analyse(frames)

    def count(self, tick: int, real: int, virtual: int) -> None:
        column = self.voices[tick * len(self.voices) // self.ticks]
        column[:] = max(column[0], real), max(column[1], virtual)

    def finish(self) -> None:
        """Windows that would run past the end are left out, as the cut would look like a click."""
        if not self._windows:
            self._analyse(np.zeros((len(self._window) // 2, 2), np.float32))
        last = min((self._windows - 1) * self._hop * len(self.power) // self._frames, len(self.power) - 1)
        self.power[last:] = self.power[last]
        unheard = self.lowest > self.highest
        self.lowest[unheard] = self.highest[unheard] = 0

    def _analyse(self, frames: Frames) -> None:
        self._unread = np.concatenate([self._unread, frames])
        if len(self._unread) < len(self._window):
            return
        windows = sliding_window_view(self._unread, len(self._window), axis=0)[:: self._hop]
        # Powers are averaged, and not samples, or opposite channels would cancel.
        power = (np.abs(np.fft.rfft(windows * self._window)) ** 2).mean(axis=1)
        bands = np.maximum.reduceat(power, self._bins, axis=1)[:, :-1]
        self._keep(np.maximum, self.power, (self._windows + np.arange(len(bands))) * self._hop, bands)
        self._windows += len(bands)
        self._unread = self._unread[len(bands) * self._hop :]

    def _keep(self, extreme: np.ufunc, kept: NDArray[Any], places: NDArray[Any], values: NDArray[Any]) -> None:
        columns = np.minimum(places * len(kept) // self._frames, len(kept) - 1)
        starts = np.flatnonzero(np.diff(columns, prepend=-1))
        kept[columns[starts]] = extreme(kept[columns[starts]], extreme.reduceat(values, starts))


def record(audio: AudioSystem, seconds: float) -> Recording:
    recording, batch = Recording(seconds, audio.output.sample_rate), []
    for tick in range(recording.ticks):
        batch.append(audio.render(min(TICK, seconds - tick * TICK)))
        stats = audio.stats
        recording.count(tick, stats.real_voices, stats.virtual_voices)
        if len(batch) == _TICKS_A_BATCH or tick == recording.ticks - 1:
            recording.hear(np.concatenate(batch))
            batch.clear()
    recording.finish()
    return recording


def draw_sound(panels: Sequence[Axes], scale: Axes, recording: Recording) -> None:
    """`panels` are for the left channel, the right, the spectrogram and the voices."""
    left, right, spectrogram, voices = panels
    _draw_waveform((left, right), recording)
    _draw_spectrogram(spectrogram, scale, recording)
    _draw_voices(voices, recording)
    for axes, name in zip(panels, (*_CHANNEL_COLOURS, "frequency (Hz)", "voices"), strict=True):
        axes.set_ylabel(name, size=9, color=MUTED)
        axes.yaxis.set_label_coords(-0.075, 0.5)
        axes.tick_params(labelbottom=axes is voices)
        if axes is not voices:
            axes.sharex(voices)
    voices.set_xlim(0, recording.seconds)
    voices.set_xlabel("time (s)", size=9, color=MUTED, labelpad=2)


def _draw_waveform(panels: Sequence[Axes], recording: Recording) -> None:
    peak = max(-recording.lowest.min(), recording.highest.max())
    times, reach = np.linspace(0, recording.seconds, len(recording.lowest)), 1.1 * peak or 1.4
    for channel, (axes, colour) in enumerate(zip(panels, _CHANNEL_COLOURS.values(), strict=True)):
        axes.fill_between(times, recording.lowest[:, channel], recording.highest[:, channel], color=colour, lw=0.5)
        axes.set_ylim(-reach, reach)
        axes.yaxis.set_major_locator(MaxNLocator(3, symmetric=True, steps=[1, 2, 4, 5]))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    title = f"Sound: peak {20 * math.log10(peak):.1f} dBFS" if peak else "Sound: silent"
    panels[0].set_title(title, loc="left", size=10, color=INK)


def _draw_spectrogram(axes: Axes, scale: Axes, recording: Recording) -> None:
    decibels = 10 * np.log10(np.maximum(recording.power.T, 1e-20))
    top = max(10 * math.ceil(decibels.max() / 10), -60) if recording.power.any() else 0
    extent = (0, recording.seconds, math.log10(_LOWEST_HZ), math.log10(recording.highest_hz))
    image = axes.imshow(decibels, "magma", aspect="auto", vmin=top - _RANGE_DB, vmax=top, origin="lower", extent=extent)
    marks = [hz for hz in (100, 300, 1000, 3000, 10_000) if hz < recording.highest_hz]
    axes.set_yticks(np.log10(marks), [f"{hz // 1000}k" if hz >= 1000 else str(hz) for hz in marks])
    axes.figure.colorbar(image, scale).set_label("dBFS", size=9, color=MUTED, labelpad=2)


def _draw_voices(axes: Axes, recording: Recording) -> None:
    real, virtual = recording.voices.T
    edges = np.minimum(np.linspace(0, recording.ticks * TICK, len(real) + 1), recording.seconds)
    axes.stairs(real, edges, fill=True, facecolor="#8fd0a0", edgecolor="#2b8a3e", linewidth=1, label=_REAL)
    axes.stairs(virtual, edges, baseline=None, color=INK, linewidth=1.2, linestyle=(0, (3, 1.5)), label="virtual")
    most = max(recording.voices.max(), 1)
    if virtual.max() > 10 * max(real.max(), 2):  # or the real ones would be a sliver
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        axes.set_yticks([0, *10 ** np.arange(1, int(math.log10(most)) + 1)])
        axes.set_ylim(0, most**1.4)
    else:
        axes.set_ylim(0, 1.4 * most)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    axes.legend(loc="upper right", ncols=2, fontsize=8, frameon=False, borderaxespad=0.1, labelcolor=INK)
