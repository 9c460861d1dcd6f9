"""A private PulseAudio server with sinks that only keep time, and a recorder of what reaches them."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

AVAILABLE = sys.platform == "linux" and all(map(shutil.which, ("pulseaudio", "pactl", "parec")))
WHY_UNAVAILABLE = "needs Linux with pulseaudio and pulseaudio-utils"
STEREO = ("front-left", "front-right")

_PATIENCE_SECONDS = 10
_SET_PARENT_DEATH_SIGNAL = 1


def _spawn(command, environment, **options):
    """Start a process that ends with this one, however that ends."""
    prctl = ctypes.CDLL(None).prctl

    def prepare():
        prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        with suppress(PermissionError):  # a desktop's server has this priority; without it, load makes it drop buffers
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(5))

    return subprocess.Popen(command, env=environment, preexec_fn=prepare, **options)


def _wait_for(condition, what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)


class Recorder:
    """Records one sink into a file, from a process of its own, so that no stall of Python affects it."""

    def __init__(self, path, sink, rate, speakers, environment):
        self.rate, self._path, self._channels = rate, path, len(speakers)
        options = [f"--device={sink}.monitor", "--format=float32le", f"--rate={rate}", "--latency-msec=10"]
        options += [f"--channels={len(speakers)}", f"--channel-map={','.join(speakers)}"]
        with path.open("wb") as file:
            self._process = _spawn(["parec", *options], environment, stdout=file, stderr=subprocess.DEVNULL)
        _wait_for(lambda: self.position, "the recording to begin")

    @property
    def position(self):
        """How many frames have been recorded."""
        return self._path.stat().st_size // (4 * self._channels)

    def frames(self, start=0, end=None):
        """Float32 of shape (frames, channels). An `end` that lies ahead is waited for."""
        end = self.position if end is None else end
        _wait_for(lambda: self.position >= end, "the recording to go on")
        frame = np.dtype(("<f4", self._channels))
        return np.fromfile(self._path, frame, end - start, offset=start * frame.itemsize)

    def listen(self, seconds):
        """The frames from now on."""
        start = self.position
        return self.frames(start, start + round(seconds * self.rate))

    def stop(self):
        self._process.kill()
        self._process.wait()


class PulseServer:
    """Inside `with`, this process and its children can reach no sound system but this one, once it is started."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pulse"))
        self._socket = self.folder / "socket"
        self._process, self._recorders, self._modules = None, [], {}
        # With no server to talk to, miniaudio tries ALSA, and libpulse may start a server of its own.
        (self.folder / "alsa.conf").touch()
        (self.folder / "client.conf").write_text("autospawn = no\n")
        private = {
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_CLIENTCONFIG": str(self.folder / "client.conf"),
            "PULSE_COOKIE": str(self.folder / "cookie"),
            "PULSE_RUNTIME_PATH": str(self.folder),
            "PULSE_STATE_PATH": str(self.folder),
            "ALSA_CONFIG_PATH": str(self.folder / "alsa.conf"),
        }
        self._replaced = {name: os.environ.get(name) for name in private}
        os.environ.update(private)
        self._environment = {**private, "PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return self

    def __exit__(self, *_):
        self.kill()
        for name, value in self._replaced.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        shutil.rmtree(self.folder)

    def start(self, rate=48_000):
        """Start with one sink, "speakers"."""
        self._socket.unlink(missing_ok=True)
        self.rate, self._modules = rate, {"speakers": "0"}
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        command += ["--realtime=no", "--high-priority=no"]
        command += ["-L", " ".join(self._sink_module("speakers"))]
        command += ["-L", f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"]
        self._process = _spawn(command, self._environment, stderr=subprocess.DEVNULL)
        _wait_for(lambda: self._pactl("info").returncode == 0, "PulseAudio to start")
        return self

    def kill(self):
        for recorder in self._recorders:
            recorder.stop()
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self, frozen=True):
        """A frozen server answers nothing, so that its clients hang as they would on a bad driver."""
        self._process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def control(self, *arguments):
        """Run `pactl`, and return what it prints."""
        result = self._pactl(*arguments)
        result.check_returncode()
        return result.stdout.strip()

    def add_sink(self, name, rate=None, speakers=STEREO):
        self._modules[name] = self.control("load-module", *self._sink_module(name, rate, speakers))

    def remove_sink(self, name):
        self.control("unload-module", self._modules.pop(name))

    def record(self, sink="speakers", rate=None, speakers=STEREO):
        path = self.folder / f"recording{len(self._recorders)}"
        self._recorders.append(Recorder(path, sink, rate or self.rate, speakers, self._environment))
        return self._recorders[-1]

    def _pactl(self, *arguments):
        options = {"capture_output": True, "text": True, "timeout": _PATIENCE_SECONDS}
        return subprocess.run(["pactl", *arguments], env=self._environment, **options)

    def _sink_module(self, name, rate=None, speakers=STEREO):
        # A rewind would rewrite what the recorder has already been given.
        shape = [f"rate={rate or self.rate}", "format=float32le", "norewinds=1"]
        shape += [f"channels={len(speakers)}", f"channel_map={','.join(speakers)}"]
        return ["module-null-sink", f"sink_name={name}", f"sink_properties=device.description={name}", *shape]
