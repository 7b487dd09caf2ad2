import contextlib
import os
import signal
import socket
import subprocess
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import earwitness
import pytest
import soundfile

ROOT = Path(__file__).parents[3]


def clip(name):
    return ROOT / f"tests/fixtures/{name}.opus"


def samples(*names):
    """16 kHz PCM of those clips, with a second of silence after each."""
    return b"".join(
        soundfile.read(clip(n), dtype="int16")[0].tobytes() + bytes(32000) for n in names
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, port, **options):
    """Runs a program until the block ends, which begins once it listens on `port`."""
    with subprocess.Popen(command, **options) as process:
        try:
            while True:
                assert process.poll() is None, f"{command[0]} exited"
                with contextlib.suppress(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


class Daemon:
    def __init__(self, folder, *flags):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.command = [
            *(ROOT / "build/bin/earwitnessd", "--data-dir", folder, "--listen", self.address),
            *("--models-dir", ROOT / "build/test-models", "--log-level", "error", *flags),
        ]

    def start(self):
        self._running = serving(self.command, self.port)
        self._process = self._running.__enter__()

    def kill(self):
        self._process.kill()
        self._running.__exit__(None, None, None)

    @contextlib.contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("data"))
    daemon.start()
    yield daemon
    daemon.kill()


@pytest.fixture(autouse=True)
def own_space(daemon, monkeypatch):
    """Points every client, and every program that a test starts, at a new space."""
    for name in [name for name in os.environ if name.startswith("EARWITNESS")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("EARWITNESS_SERVER", daemon.address)
    monkeypatch.setenv("EARWITNESS_SPACE", uuid.uuid4().hex)


@pytest.fixture
def memory(own_space):
    with earwitness.Client() as client:
        yield client


@pytest.fixture
def nowhere():
    """An address that refuses connections, as that of a daemon that is down."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def count(memory, topic):
    plan = {
        "select": {"topic": topic},
        "project": {"per": "UNIT_RECORD"},
        "reduce": "REDUCTION_COUNT",
    }
    return memory.ask(earwitness.parse_plan(plan)).values[0].text


def told(memory, text, speaker="", **options):
    """Stores a fact too long ago to be another microphone's record of the next question."""
    memory.remember(text, speaker=speaker, at=datetime.now(UTC) - timedelta(minutes=10), **options)


def turns(memory, role=earwitness.v1.ROLE_PERSON):
    """The words of each record of that role, and whether it is a query."""
    return [(r.text, r.query) for r in memory.records(earwitness.v1.RecordFilter(roles=[role]))]


def spoken(memory):
    return [record.text.lower() for record in memory.records() if record.text]
