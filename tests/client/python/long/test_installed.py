"""Installs the SDK as its users do, into new environments outside the checkout."""

import os
import re
import subprocess
import sys

import pytest
from conftest import ROOT, clip


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_guides_examples(source, tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    python, pip = tmp_path / "venv/bin/python", (sys.executable, "-m", "pip", "--quiet")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    # The git URL has only what is committed.
    package = f"earwitness @ git+file://{ROOT}#subdirectory=client/python"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT / "client/python")
        [package] = tmp_path.glob("*.whl")
    run(*pip, "--python", python, "install", "--no-compile", package)

    def examples(page):
        return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)

    first = examples("client/python/README.md")[0]
    output = run(python, "-I", "-c", first, clip("ada-1"), "Where is the canoe stored?")
    assert "garage" in output.splitlines()[-1]
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/fixtures").symlink_to(ROOT / "tests/fixtures")
    script = "\n".join(examples("docs/backend.md")).replace("user-42", f"user-{source}")
    assert "Wednesday" in run(python, "-I", "-c", script)
