"""What a script can use of the programs: their options, and the fields that `--json` prints."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"
# Fields further down are those of messages, which `buf breaking` guards.
JSON_DEPTH = 2
# Each is run with --json, in this order. RECORD is the first that `import` stored.
COMMANDS = """
status --wait 2min
spaces create home
enroll Ada ada-1.opus ada-2.opus
teach Doorbell doorbell-1.opus
import turns.jsonl
ingest --at 2026-03-21T19:00:00Z ada-3.opus
listen --at 2026-03-21T20:00:00Z
ask --plan '{"select": {"speakers": ["Bea"]}, "reduce": "REDUCTION_COUNT"}'
search ladder
timeline Bea
records
records show RECORD
records correct RECORD --text 'The ladder is in the barn.'
sessions
sessions morning
speakers
speakers alias Bea Beatrice
speakers rename Dov Dove
speakers reassign Ada RECORD
speakers merge Dove Bea
sounds
vocabulary add Pemberley
policy
policy set --words 100y
spaces
spaces show
export
forget --session morning
forget --session morning --yes
purge
backup copy
load --duration 1s --streams 0 --rate 2 --mix list
tokens
tokens create --scope admin --for *
"""
TURNS = [
    {"id": name, "session": "morning", "at": "2026-03-21T09:00:00Z", "speaker": name, "text": text}
    for name, text in [("Bea", "The ladder is in the shed."), ("Dov", "I need it on Friday.")]
]


def _run(*command: str | Path, folder: str | None = None) -> str:
    clean = {name: value for name, value in os.environ.items() if "EARWITNESS" not in name}
    with (ROOT / "tests/fixtures/ada-4.opus").open("rb") as for_listen:
        done = subprocess.run(
            command, cwd=folder, env=clean, stdin=for_listen, capture_output=True, text=True
        )
    assert done.returncode == 0, f"{shlex.join(map(str, command))}: {done.stderr}"
    return done.stdout


def _choices(subject: str, text: str) -> Iterator[str]:
    if listed := re.match(r" (?:\w+:\{([^}]*)\}|([\w-]+(?:\|[\w-]+)+))", text):
        yield from (f"{subject} may be {one}" for one in re.split("[,|]", listed[1] or listed[2]))


def _options_of(program: str | Path, *words: str) -> Iterator[str]:
    """Reads the help of a command and of its subcommands, as CLI11 or argparse prints it."""
    command = " ".join([Path(program).name, *words])
    yield command
    section, place = "", 0
    for line in _run(program, *words, "--help").splitlines():
        if not line.startswith(" "):
            section = line
        elif found := re.match(r" {2,10}(?:-\w, +)?(--[\w-]+(?:, --[\w{}-]+)*)(.*)", line):
            rest = found[2]
            for name in re.findall(r"--[\w-]+", found[1]):
                takes_value = re.match(r" (?!\(Env:|Excludes|Needs)\S", rest)
                yield f"{command} {name}{' VALUE' if takes_value else ''}"
                yield from _choices(f"{command} {name}", rest)
                if " ..." in rest:
                    yield f"{command} {name} may be repeated"
                if variable := re.search(r"\(Env:(\w+)\)", rest):
                    yield f"{command} {name} is also {variable[1]}"
                if " REQUIRED" in rest:
                    yield f"{command} needs {name}"
        elif found := re.match(r"  (\S+)(.*)", line):
            if section == "SUBCOMMANDS:":
                yield from _options_of(program, *words, found[1])
            elif section == "POSITIONALS:":
                place += 1
                argument = f"{command} argument {place}"
                yield argument
                yield from _choices(argument, found[2])
                if " ..." in found[2]:
                    yield f"{argument} may be repeated"
                if " REQUIRED" in found[2]:
                    yield f"{command} needs argument {place}"


def options() -> Iterator[str]:
    for program in BIN / "earwitnessd", BIN / "earwitness", "earwitness-mcp", "earwitness-wyoming":
        yield from _options_of(program)


def _fields(value: object, path: str, depth: int) -> Iterator[str]:
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    yield f"{path or '.'} as {kinds.get(type(value), 'number')}"
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{path}[]", depth)
    elif isinstance(value, dict) and depth:
        for name, item in value.items():
            yield from _fields(item, f"{path}.{name}", depth - 1)


def _replies(folder: str, address: str) -> Iterator[str]:
    for clip in (ROOT / "tests/fixtures").glob("*.opus"):
        Path(folder, clip.name).symlink_to(clip)
    Path(folder, "turns.jsonl").write_text("\n".join(map(json.dumps, TURNS)))
    record = ""
    for command in COMMANDS.strip().splitlines():
        words = [record if word == "RECORD" else word for word in shlex.split(command)]
        printed = _run(BIN / "earwitness", "--server", address, "--json", *words, folder=folder)
        name = re.sub(" '.*'", "", command)
        for reply in map(json.loads, printed.splitlines()):
            yield from (f"{name}: {field}" for field in _fields(reply, "", JSON_DEPTH))
            if words[0] == "import":
                record = reply["records"][0]["id"]


def json_fields() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/socket"
        flags = ["--data-dir", "data", "--listen", address, "--log-level", "error"]
        flags += ["--models-dir", str(ROOT / "build/test-models")]
        with subprocess.Popen([BIN / "earwitnessd", *flags], cwd=folder) as daemon:
            try:
                yield from _replies(folder, address)
            finally:
                daemon.terminate()
