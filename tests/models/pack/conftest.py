from pathlib import Path

import pytest
import soundfile

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def pack():
    folder = ROOT / "build/test-models"
    assert folder.exists(), "run `deploy/run test-models`"
    return folder.resolve()


@pytest.fixture(scope="session")
def clip():
    return lambda name: soundfile.read(ROOT / f"tests/fixtures/{name}.opus", dtype="float32")[0]
