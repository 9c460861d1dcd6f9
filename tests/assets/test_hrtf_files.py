"""SOFA files of every layout, and those that can't be used."""

import sys

import h5py
import numpy as np
import pytest
from kit.hrtf_measures import LEFT, band_db, impulse_response, left_ear_lag
from kit.sounds import RATE, listener

from audio_ecs import AudioError, OfflineOutput

SIX_WAYS = np.array([[0, 0, 1], [90, 0, 1], [180, 0, 1], [270, 0, 1], [0, 90, 1], [0, -90, 1]], float)


def write_sofa(path, changes=(), position_type="spherical", data_type="FIR"):
    """A head whose ear facing the source is twice as loud, and 24 frames (0.5 ms) earlier by Data.Delay."""
    responses, delays = np.zeros((6, 2, 32)), np.full((6, 2), 30.0)
    responses[..., 5] = 1
    responses[1, 0] = responses[3, 1] = 2 * responses[0, 0]
    delays[1, 0] = delays[3, 1] = 6
    variables = {"Data.IR": responses, "Data.Delay": delays, "Data.SamplingRate": [RATE], "SourcePosition": SIX_WAYS}
    with h5py.File(path, "w") as file:
        file.attrs["DataType"] = np.bytes_(data_type)
        for name, change in {**variables, **dict(changes)}.items():
            if change is not None:
                file[name] = change(variables[name]) if callable(change) else change
        file["SourcePosition"].attrs["Type"] = position_type
    return path


CARTESIAN = [[2, 0, 0], [0, 2, 0], [-2, 0, 0], [0, -2, 0], [0, 0, 2], [0, 0, -2]]
LAYOUTS = {
    "spherical": {},
    "cartesian": {"changes": {"SourcePosition": CARTESIAN}, "position_type": "cartesian"},
    "turning listener": {
        "changes": {
            "SourcePosition": [[0, 0, 1]],
            "ListenerView": [[1, 0, 0], [0, -1, 0], [-1, 0, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]],
            "ListenerUp": [[0, 0, 1]] * 4 + [[1, 0, 0], [-1, 0, 0]],
        }
    },
    "two distances": {
        "changes": {
            "SourcePosition": np.vstack([SIX_WAYS * [1, 1, 0.2], SIX_WAYS]),
            "Data.IR": lambda far: np.vstack([far**3, far]),
            "Data.Delay": lambda far: np.vstack([far * 2, far]),
        }
    },
    "horizontal only": {
        "changes": dict.fromkeys(["SourcePosition", "Data.IR", "Data.Delay"], lambda rows: rows[:4]),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sofa_layouts(make_audio, tmp_path, layout):
    write_sofa(tmp_path / "head.sofa", **LAYOUTS[layout])
    audio = make_audio(OfflineOutput(32_000), assets=tmp_path, hrtf="head.sofa")
    listener()
    ears = impulse_response(audio, LEFT)
    assert left_ear_lag(ears, 32_000) == pytest.approx(-500e-6, abs=2e-6)
    np.testing.assert_allclose(band_db(ears, 32_000, [300, 2000, 8000]).T, [[3.01, -3.01]] * 3, atol=0.1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"data_type": "TF"}, "TF data"),
        ({"position_type": "spherical harmonics"}, "coordinate type"),
        ({"changes": {"Data.IR": None}}, "no Data.IR"),
        ({"changes": {"Data.IR": np.ones((6, 4, 32))}}, "2 ears"),
        ({"changes": {"Data.IR": np.zeros((6, 2, 32))}}, "silent"),
        ({"changes": {"Data.IR": np.full((6, 2, 32), np.nan)}}, "finite"),
        ({"changes": {"Data.SamplingRate": [0]}}, "sample rate"),
        ({"changes": {"Data.SamplingRate": [48]}}, "sample rate"),
        ({"changes": {"Data.Delay": [[0, 1e9]]}}, "delays"),
        ({"changes": {"SourcePosition": SIX_WAYS[:5]}}, "SourcePosition"),
        ({"changes": {"SourcePosition": SIX_WAYS * 0}}, "not zero"),
        ({"changes": {"ListenerView": [[0, 0, 1]]}}, "ListenerView"),
    ],
)
def test_an_unusable_sofa_file_is_named_with_its_fault(audio, tmp_path, fault, message):
    with pytest.raises(AudioError, match=rf"bad\.sofa.*{message}"):
        audio.settings.hrtf = write_sofa(tmp_path / "bad.sofa", **fault)
    assert audio.settings.hrtf is False


def test_missing_and_damaged_files_and_a_missing_extra(audio, tmp_path, monkeypatch):
    path = tmp_path / "head.sofa"
    with pytest.raises(AudioError, match=r"head\.sofa.*no such file"):
        audio.settings.hrtf = path
    path.write_bytes(write_sofa(path).read_bytes()[:1000])
    with pytest.raises(AudioError, match=r"head\.sofa.*not a readable SOFA file"):
        audio.settings.hrtf = path
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(AudioError, match=r"audio-ecs\[sofa\]"):
        audio.settings.hrtf = path
