"""Runs the docs' examples as they are written."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT, clip, samples


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def run(*command, stdin=None):
    done = subprocess.run(command, cwd=ROOT, input=stdin, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode()


@pytest.mark.parametrize(
    ("tool", "page"), [("api_reference", "api.md"), ("openapi", "openapi.json")]
)
def test_the_api_reference_is_current(tool, page):
    generated = run(sys.executable, f"client/python/tools/{tool}.py")
    assert generated == (ROOT / "docs" / page).read_text(), "run deploy/run api-reference"


@pytest.mark.parametrize("name", ["recording", "microphone"])
def test_the_readmes_examples_answer(name):
    example = ROOT / f"client/python/examples/{name}.py"
    assert example.read_text().split("\n\n", 1)[1] in blocks("client/python/README.md", "python")
    arguments = [clip("ada-1")] * (name == "recording") + ["Where is the canoe stored?"]
    output = run(sys.executable, example, *arguments, stdin=samples("ada-1"))
    assert "garage" in output.splitlines()[-1]


def test_the_grpcurl_examples_answer(daemon):
    [script] = [b for b in blocks("docs/backend.md", "sh") if b.startswith("grpcurl")]
    output = run("bash", "-euo", "pipefail", "-c", script.replace("127.0.0.1:7373", daemon.address))
    for expected in "earwitness.v1.MemoryService", "SERVING", "loft", "garage", '"text": "1"':
        assert expected in output


def test_the_backend_guides_python_runs_in_order():
    output = run(sys.executable, "-c", "\n".join(blocks("docs/backend.md", "python")))
    lines = output.splitlines()
    assert "Wednesday" in lines[0]
    assert lines[-2:] == ["1", "forgot 1"]
