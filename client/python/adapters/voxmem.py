"""Lets VoxMem's runner ask Earwitness. See docs/voxmem.md.

Each call starts a daemon with an empty store, imports the history, asks, and removes the store.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Message = dict[str, Any]

ABSTENTION = "insufficient evidence"
SESSION_START = re.compile(r"Session timestamp: *(.*)")
# A history gives the time of each session, and not of its turns.
TURN_SPACING = timedelta(seconds=15)
START_SECONDS = 120


class Failure(Exception):
    """What went wrong, for the runner's `error` field."""


def program(name: str) -> str:
    """The checkout's own build, or else an installed program."""
    built = Path(__file__).resolve().parents[3] / "build/bin"
    path = shutil.which(name, path=os.pathsep.join([str(built), *os.get_exec_path()]))
    if path is None:
        raise Failure(f"{name} is neither in {built} nor on PATH; run deploy/run build")
    return path


def split(message: Message) -> tuple[datetime | None, list[dict[str, str]]]:
    """The start of the session that a message opens, if it opens one, and its turns."""
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    start = None
    turns: list[dict[str, str]] = []
    for part in parts:
        if part["type"] == "audio":
            turns.append({"audio": str(Path(part["audio"]).resolve())})
        elif message["role"] == "user" and (stamp := SESSION_START.search(part["text"])):
            try:
                start = datetime.strptime(stamp[1].strip(), "%Y-%m-%d %H:%M")
            except ValueError:
                raise Failure(f"'{stamp[0]}' gives no time such as 2025-05-25 09:05") from None
            # Any text before it is the system prompt, which the runner may fold in here.
            turns = [turn for turn in turns if "audio" in turn]
        elif part["text"].strip():
            turns.append({"text": part["text"]})
    return start, turns


def convert(messages: list[Message]) -> tuple[list[dict[str, str]], list[str]]:
    """The lines for `earwitness import`, and the arguments for `earwitness ask`."""
    last = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=-1)
    lines: list[dict[str, str]] = []
    clock, session = None, 0
    for index, message in enumerate(messages[: last + 1]):
        if message["role"] == "system":
            continue
        start, turns = split(message)
        if start is not None:
            clock, session = start, session + 1
        if clock is None:
            raise Failure("the history must open with 'Session timestamp: 2025-05-25 09:05'")
        if index == last and turns:
            clips = [turn["audio"] for turn in turns if "audio" in turn]
            question = ["--audio", clips[-1]] if clips else ["--", turns[-1]["text"]]
            return lines, ["--now", f"{clock.isoformat()}Z", *question]
        role = "assistant" if message["role"] == "assistant" else "person"
        for turn in turns:
            place = {"id": str(len(lines)), "session": str(session), "at": f"{clock.isoformat()}Z"}
            lines.append({**place, "role": role, **turn})
            clock += TURN_SPACING
    raise Failure("the last user message must hold the question")


@contextlib.contextmanager
def daemon(scratch: Path, model_dir: str | None) -> Iterator[list[str]]:
    """Runs a daemon on a private socket, and yields the client's command."""
    address = f"unix:{scratch}/socket"
    client = [program("earwitness"), "--server", address, "--timezone", "UTC", "--json"]
    command = [program("earwitnessd"), "--data-dir", str(scratch / "data"), "--listen", address]
    log = scratch / "daemon.log"
    with log.open("w") as output:
        models = ["--models-dir", str(model_dir)] if model_dir else []
        process = subprocess.Popen([*command, *models], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while subprocess.run([*client, "status"], capture_output=True).returncode:
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"earwitnessd did not start: {log.read_text().strip()}")
            time.sleep(0.1)
        yield client
    finally:
        process.terminate()
        process.wait()


def call(client: list[str], *words: str) -> str:
    done = subprocess.run([*client, *words], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise Failure(f"earwitness {words[0]} failed: {done.stderr.strip()}")
    return done.stdout


def run(
    messages: list[Message], model_dir: str | None = None, max_new_tokens: int = 200
) -> dict[str, Any]:
    """Answers the last user message from those before it. `model_dir` is a model pack.

    Nothing is generated, so `max_new_tokens` has no effect.
    """
    try:
        lines, question = convert(messages)
        if not lines:
            return {"ok": True, "response_text": ABSTENTION}
        with tempfile.TemporaryDirectory(prefix="earwitness-") as name:
            history = Path(name) / "history.jsonl"
            history.write_text("".join(json.dumps(line) + "\n" for line in lines))
            with daemon(Path(name), model_dir) as client:
                call(client, "import", str(history))
                reply = json.loads(call(client, "ask", *question))
    except Failure as failure:
        return {"ok": False, "response_text": "", "error": str(failure)}
    answer = ", ".join(value["text"] for value in reply["values"])
    return {"ok": True, "response_text": ABSTENTION if "abstention" in reply else answer}
