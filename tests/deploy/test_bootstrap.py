"""How deploy/run gets micromamba on a machine that has no conda, against a release in a folder."""

import hashlib
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "deploy/lib/environment.sh"
# Stands in for micromamba: it notes its arguments and makes the prefix.
PROGRAM = b'#!/bin/sh\necho "$@" >> "$cache/calls"\nmkdir -p "$5"\n'
TOOLS = "bash chmod curl cut dirname flock grep mkdir mv rm sha256sum touch uname"


@pytest.fixture
def release(tmp_path):
    version = re.search(r"micromamba_release=(\S+)", LIBRARY.read_text())[1]
    name = "micromamba-linux-" + platform.machine().replace("x86_64", "64")
    program = tmp_path / "releases" / version / name
    program.parent.mkdir(parents=True)
    program.write_bytes(PROGRAM)
    program.with_suffix(".sha256").write_text(hashlib.sha256(PROGRAM).hexdigest() + "\n")
    (tmp_path / "bin").mkdir()
    for tool in TOOLS.split():
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return program


def create_environment(folder):
    script = f"set -euo pipefail; shopt -s inherit_errexit; source '{LIBRARY}'; environment"
    variables = {
        "PATH": str(folder / "bin"),
        "cache": str(folder / "cache"),
        "EARWITNESS_MICROMAMBA_RELEASES": (folder / "releases").as_uri(),
    }
    return subprocess.run(
        ["bash", "-c", script], cwd=ROOT, env=variables, capture_output=True, text=True
    )


def test_micromamba_is_fetched_and_a_second_run_redoes_nothing(tmp_path, release):
    first = create_environment(tmp_path)
    assert first.returncode == 0, first.stderr
    release.unlink()
    second = create_environment(tmp_path)
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert (tmp_path / "cache/calls").read_text().splitlines() == [
        f"env create --quiet --prefix {first.stdout.strip()} --file deploy/environments/build.yml"
    ]


def test_a_download_that_fails_its_checksum_is_never_run(tmp_path, release):
    release.write_bytes(PROGRAM + b"# changed\n")
    done = create_environment(tmp_path)
    assert done.returncode == 1
    assert "does not match its published checksum" in done.stderr
    assert not (tmp_path / "cache/calls").exists()
