"""The player's own choices, in a file apart from scenes."""

import msgspec

from audio_ecs.components.bus import Bus
from audio_ecs.components.kinds import PathOrName
from audio_ecs.components.settings import PREFERENCES, Settings
from audio_ecs.errors import AudioError, SceneError, suggestion
from audio_ecs.logs import log
from audio_ecs.scenes.files import naming, read_json, write_json
from audio_ecs.scenes.format import Fields, Section
from audio_ecs.systems.audio_system import AudioSystem


class _Preferences(Section):
    settings: Fields = {}  # noqa: RUF012
    volumes: Fields = {}  # noqa: RUF012


def save_preferences(path: PathOrName, audio: AudioSystem) -> None:
    """Write each bus's `user_volume`, and the settings `device`, `hrtf`, `mono` and `latency_offset`."""
    with naming(path) as file:
        settings = {name: getattr(audio.settings, name) for name in PREFERENCES}
        volumes = audio.mixer.tree.awaited_volumes | {bus.name: bus.user_volume for bus in audio.mixer.buses}
        write_json(file, {"settings": settings, "volumes": volumes})


def load_preferences(path: PathOrName, audio: AudioSystem) -> bool:
    """Apply them, also to buses that are added later. Returns False if there is no file yet."""
    with naming(path) as file:
        if not file.exists():
            return False
        saved = msgspec.convert(read_json(file), _Preferences)
        for name in saved.settings.keys() - PREFERENCES:
            raise SceneError(f"there is no preference {name!r}{suggestion(name, PREFERENCES)}")
        settings = Settings(**saved.settings)
        volumes = {name: Bus.check_field("user_volume", volume) for name, volume in saved.volumes.items()}
    tree = audio.mixer.tree
    tree.awaited_volumes = {name: volume for name, volume in volumes.items() if name not in tree.nodes}
    for bus in audio.mixer.buses:
        bus.user_volume = volumes.get(bus.name, bus.user_volume)
    for name, value in vars(settings).items():
        try:
            setattr(audio.settings, name, value)
        except AudioError as error:  # a SOFA file that has gone shouldn't keep a game from starting
            log.warning("the preference %s was not applied: %s", name, error)
    return True
