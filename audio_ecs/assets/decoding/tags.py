"""A file's custom tags."""

from audio_ecs.assets.decoding.encoded import EncodedFile


def read_tags(file: EncodedFile) -> dict[str, str]:
    """Names are in lower case without separators, since LOOP_START is also in use. Damaged tags count as none."""
    from tinytag import TinyTag, TinyTagException  # on first use, to keep start-up short

    file.stream.seek(0)
    try:
        found = TinyTag.get(file_obj=file.stream, duration=False).other
    except TinyTagException:
        return {}
    return {name.lower().replace("_", "").replace("-", ""): values[0] for name, values in found.items() if values}
