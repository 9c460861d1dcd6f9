"""The `audio-ecs` command."""

import argparse
import io
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from audio_ecs.assets.library import file_stamp
from audio_ecs.errors import AudioError, DeviceError
from audio_ecs.output.backend import list_devices
from audio_ecs.output.base import DeviceState
from audio_ecs.output.device import DeviceOutput
from audio_ecs.output.offline import OfflineOutput
from audio_ecs.scenes.schema import scene_schema
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.tools.demo import scene as demo
from audio_ecs.tools.scene_check import check_scene, open_scene
from audio_ecs.tools.wav import TICK, render_wav

_WATCH_SECONDS = 0.2
_RING_OUT_SECONDS = 0.1
_SILENT = 1e-4


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, its encoding lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(arguments)
    try:
        return options.run(options) or 0
    except (AudioError, OSError) as error:
        print(f"audio-ecs: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="audio-ecs", description="Game audio for esper worlds.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int | None], *options: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__.strip("_"), help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        if "scene" in options:
            sub.add_argument("scene", type=Path)
        if "assets" in options:
            sub.add_argument("--assets", type=Path, help="where a scene's clips are (default: its own folder)")
        if "hrtf" in options:
            sub.add_argument("--hrtf", action="store_true", help="for headphones")
        if "device" in options:
            sub.add_argument("--device", help="an output's name, or part of it")
        return sub

    command(_demo, "hrtf", "device").add_argument("--out", type=Path, help="write this WAV file instead")
    play = command(_play, "assets", "hrtf", "device")
    play.add_argument("files", nargs="+", type=Path, metavar="FILE", help="audio files, or a scene (.json)")
    play.add_argument("--watch", action="store_true", help="reload the scene and its clips as they are edited")
    play.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    render = command(_render, "scene", "assets", "hrtf")
    render.add_argument("--seconds", type=float, required=True)
    render.add_argument("--out", type=Path, required=True, help="a WAV file")
    render.add_argument("--rate", type=int, default=48_000, help="the sample rate")
    command(_check, "scene", "assets")
    plot = command(_plot, "scene", "assets", "hrtf")
    plot.add_argument("--seconds", type=float, default=8.0)
    plot.add_argument("--out", type=Path, required=True, help="an image, such as a PNG file")
    command(_devices)
    command(_schema)
    return parser


def _offline(options: argparse.Namespace, output: OfflineOutput | None = None) -> AudioSystem:
    assets, hrtf = options.assets or options.scene.parent, getattr(options, "hrtf", False)
    return AudioSystem(output or OfflineOutput(), assets=assets, hrtf=hrtf)


def _live(options: argparse.Namespace, assets: Path) -> AudioSystem:
    audio = AudioSystem(DeviceOutput(options.device), assets=assets, hrtf=options.hrtf)
    audio.wait_until_ready()
    if audio.output.status.state is not DeviceState.PLAYING:
        reason = audio.output.status.reason
        audio.close()
        raise DeviceError(f"there is no audio device ({reason})")
    return audio


def _demo(options: argparse.Namespace) -> None:
    """play a short scene that needs no files"""
    try:
        if not options.out:
            with _live(options, Path()) as audio:
                scene, began = demo.Demo(audio, print), audio.time
                while scene.time < demo.SECONDS:
                    scene.tick(max(audio.heard_time - began - scene.time, 0))
                    time.sleep(TICK)
            return
    except DeviceError as error:
        print(f"{error}, so the demo goes to a file")
    with AudioSystem(output := OfflineOutput(), hrtf=options.hrtf) as audio:
        render_wav(options.out or Path("audio-ecs-demo.wav"), output, demo.SECONDS, demo.Demo(audio, print).tick)


def _play(options: argparse.Namespace) -> None:
    """play audio files, or a scene"""
    for path in options.files:
        is_scene = path.suffix.lower() == ".json"
        with _live(options, options.assets or path.parent if is_scene else Path()) as audio:
            if is_scene:
                open_scene(path, audio)
                print(f"playing {path}; Ctrl-C stops", flush=True)
            else:
                print((clip := audio.clips.load(path)).summary, flush=True)
                audio.play(clip)
            _play_on(audio, options.seconds, path if is_scene and options.watch else None)


def _play_on(audio: AudioSystem, seconds: float, watched: Path | None) -> None:
    end = audio.time + seconds
    looked_at = heard_at = audio.time
    stamps = watched and _stamps(audio, watched)
    while audio.time < end and (watched or audio.time - heard_at < _RING_OUT_SECONDS):
        audio.update()
        time.sleep(TICK)
        if audio.count() or audio.pipeline.director.loading or audio.mixer.meter("master").peak > _SILENT:
            heard_at = audio.time
        if watched and audio.time - looked_at > _WATCH_SECONDS:
            looked_at, before, stamps = audio.time, stamps, _stamps(audio, watched)
            if stamps != before:
                try:
                    open_scene(watched, audio, again=True)
                    print("reloaded", flush=True)
                except AudioError as error:
                    print(error, file=sys.stderr, flush=True)


def _stamps(audio: AudioSystem, scene: Path) -> tuple[object, ...]:
    clips = [file_stamp(audio.clips.path_of(audio.clips[name].origin.file or "")) for name in audio.clips.edited()]
    return file_stamp(scene), *clips


def _render(options: argparse.Namespace) -> None:
    """render a scene to a WAV file"""
    with _offline(options, output := OfflineOutput(options.rate)) as audio:
        open_scene(options.scene, audio)
        render_wav(options.out, output, options.seconds, audio.update)


def _check(options: argparse.Namespace) -> int:
    """check a scene; fails if it would not load"""
    with _offline(options) as audio:
        plan, problems, warnings = check_scene(options.scene, audio)
    for warning in (*problems, *warnings):
        print(f"warning: {warning}")
    verdict = "would not load" if problems else "ok"
    print(f"{options.scene}: {verdict}; {len(plan.entities)} entities, {len(plan.clips)} clips")
    return int(bool(problems))


def _plot(options: argparse.Namespace) -> None:
    """draw a scene's map beside its sound"""
    try:
        from audio_ecs.tools.plot.figure import plot_scene
    except ModuleNotFoundError as error:
        raise AudioError(f'plotting needs {error.name}: pip install "audio-ecs[plot]"') from None
    with _offline(options) as audio:
        open_scene(options.scene, audio)
        plot_scene(audio, options.seconds, options.out, options.scene.name)
    print(f"wrote {options.out}")


def _devices(_: argparse.Namespace) -> None:
    """list the outputs"""
    print("\n".join(d.name + " (default)" * d.is_default for d in list_devices()) or "there are no audio devices")


def _schema(_: argparse.Namespace) -> None:
    """print the JSON Schema of scene files"""
    print(json.dumps(scene_schema(), indent=1))
