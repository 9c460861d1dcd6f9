"""The examples in the README and the docs run, each page in order, and the docs agree with the code."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import esper
import pytest
from kit.audio_files import tone, write_wav
from kit.live import live

import audio_ecs
from audio_ecs import AudioSystem

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
@live
def test_examples_run(server, page, make_audio, tmp_path, monkeypatch, caplog):
    """The server is never started, which keeps them off any real device."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sounds").mkdir()
    for name in re.findall(r'"(\w+\.(?:wav|ogg))"', page.read_text(encoding="utf-8")):
        for folder in (tmp_path, tmp_path / "sounds"):
            write_wav(folder / name, tone(440, 1, 48_000), 48_000)
    for scene in blocks(page, "json"):
        (tmp_path / "level.json").write_text(scene)
    examples = blocks(page)
    names = {"__name__": __name__} | ({} if "AudioSystem(" in examples[0] else {"audio": make_audio()})
    for example in examples:
        exec(example, names)
    for test in [value for name, value in names.items() if name.startswith("test_")]:
        esper.clear_database()
        test(make_audio())
    assert all(re.match("no sound", record.getMessage()) for record in caplog.records)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "samples/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_source_field_and_setting_is_in_the_manual():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    classes = ("AudioSource", "Settings", "MusicState", "Track", "Cue", "TopDown", "Bus")
    assert [n for cls in classes for n in getattr(audio_ecs, cls).kinds if f"`{n}`" not in text and n != "name"] == []


def test_public_names_have_docstrings():
    assert [
        name for name in audio_ecs.__all__ if (getattr(audio_ecs, name).__doc__ or "(").find("(") in (0, len(name))
    ] == []
    members = inspect.getmembers(AudioSystem, lambda member: inspect.isfunction(member) or isinstance(member, property))
    assert [name for name, member in members if not (name.startswith("_") or member.__doc__)] == []


def test_the_manuals_programs_pass_strict_type_checking(tmp_path):
    pytest.importorskip("mypy")
    for name in ("README", "getting-started", "2d-games", "components", "mixer", "music", "sound-design", "scenes"):
        (page,) = (page for page in PAGES if page.stem == name)
        code = "\n".join(blocks(page))
        prelude = "" if "AudioSystem(" in code else "from audio_ecs import AudioSystem\naudio = AudioSystem()\n"
        (tmp_path / f"{name.replace('-', '_').replace('2', 'two_')}.py").write_text(prelude + code)
    command = [sys.executable, "-m", "mypy", "--strict", *map(str, tmp_path.glob("*.py"))]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
