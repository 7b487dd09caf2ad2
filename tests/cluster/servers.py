"""PostgreSQL servers and daemons that a test may kill, freeze and start again."""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.cluster.relay import free_port

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"
# Read at once, since some tests clear the environment.
_GIVEN = dict(os.environ)
_NOBODY = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
# Not `subprocess`'s `user`, whose fork would run gRPC's handlers, which can abort.
_AS_OWNER = (
    ["setpriv", f"--reuid={_NOBODY.pw_uid}", f"--regid={_NOBODY.pw_gid}", "--clear-groups"]
    if _NOBODY
    else []
)


def given(name: str) -> str:
    if name not in _GIVEN:
        raise RuntimeError(f"{name} is not set; deploy/run sets it as it starts PostgreSQL")
    return _GIVEN[name]


def _program(name: str) -> str:
    return f"{given('EARWITNESS_TEST_POSTGRES_BIN')}/{name}"


def wait_until(ready: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s until {what}")
        time.sleep(0.1)


def sql(url: str, statement: str) -> str:
    command = [_program("psql"), "--no-psqlrc", "-Atc", statement, url]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@contextlib.contextmanager
def new_database() -> Iterator[str]:
    """The URL of an empty database on the server that deploy/run started."""
    server, name = given("EARWITNESS_TEST_POSTGRES"), f"test_{secrets.token_hex(8)}"
    sql(server, f"create database {name}")
    try:
        yield f"{server.rpartition('/')[0]}/{name}"
    finally:
        sql(server, f"drop database {name} with (force)")


class Postgres:
    """A server of its own, for the length of a `with` block. `create` or `follow` fills it."""

    def __init__(self, password: str | None = None) -> None:
        self.port = free_port()
        self.password = password or secrets.token_hex(16)
        self.url = self.url_at(self.port)
        self._folder = Path(tempfile.mkdtemp(prefix="earwitness-postgres.", dir="/tmp"))
        self._data = self._folder / "data"
        self._process: subprocess.Popen[bytes] | None = None
        if _NOBODY:
            shutil.chown(self._folder, _NOBODY.pw_uid)

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def url_at(self, *ports: int) -> str:
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        return f"postgresql://postgres:{self.password}@{hosts}/postgres"

    def _run(self, name: str, *words: str) -> None:
        command = [*_AS_OWNER, _program(name), f"--pgdata={self._data}", *words]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True, cwd="/")

    def create(self, *settings: str) -> None:
        password = self._folder / "password"
        password.write_text(self.password)
        password.chmod(0o644)
        settings += ("listen_addresses=127.0.0.1", "unix_socket_directories=")
        self._run(
            "initdb",
            *("--no-sync", "--username=postgres", f"--pwfile={password}", "--auth=scram-sha-256"),
            *("--encoding=UTF8", "--no-locale"),
        )
        # Given to initdb, a synchronous standby would be waited for.
        with open(self._data / "postgresql.conf", "a") as file:
            file.writelines("{} = '{}'\n".format(*setting.split("=")) for setting in settings)
        self.start()

    def follow(self, primary: "Postgres") -> None:
        """Becomes a synchronous standby, from a new copy."""
        self.stop()
        shutil.rmtree(self._data, ignore_errors=True)
        copy = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
        self._run("pg_basebackup", f"--dbname={primary.url}", *copy)
        self.start()
        primary.wait_for_standby()

    def wait_for_standby(self) -> None:
        query = "select 1 from pg_stat_replication where sync_state = 'sync'"
        wait_until(lambda: sql(self.url, query), "the standby is synchronous")

    def promote(self) -> None:
        self._run("pg_ctl", "promote")

    def start(self) -> None:
        command = [*_AS_OWNER, _program("postgres"), "-D", str(self._data), "-p", str(self.port)]
        log = self._folder / "log"
        with open(log, "a") as file:
            process = self._process = subprocess.Popen(command, stderr=file, cwd="/")

        def ready() -> bool:
            assert process.poll() is None, f"PostgreSQL exited:\n{log.read_text()[-2000:]}"
            return subprocess.call([_program("pg_isready"), "-q", "-d", self.url]) == 0

        wait_until(ready, "PostgreSQL is ready")

    def stop(self, *, clean: bool = False) -> None:
        """Unless it is `clean`, it is as a crash."""
        if self._process:
            self._process.send_signal(signal.SIGINT if clean else signal.SIGQUIT)
            self._process.wait()

    def cpu_seconds(self) -> float:
        """Of all its processes, living and ended."""
        assert self._process
        pid = self._process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        seconds = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
        for one in pid, *children:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                seconds += int(Path(f"/proc/{one}/schedstat").read_text().split()[0]) / 1e9
        return seconds


def create_key(folder: Path) -> Path:
    subprocess.run(
        [BIN / "earwitnessd", "--create-key", folder / "key"], check=True, capture_output=True
    )
    return folder / "key"


class Daemon:
    """A daemon with the test pack, which keeps its ports when it starts again."""

    def __init__(self, log: Path, *flags: str | Path, listen: str = "") -> None:
        self.port, self._http_port = free_port(), free_port()
        self.address = listen or f"127.0.0.1:{self.port}"
        self.log = log
        self._command = [BIN / "earwitnessd", "--models-dir", ROOT / "build/test-models", *flags]
        self._command += ["--listen", self.address, "--http-listen", f"127.0.0.1:{self._http_port}"]
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Daemon":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with open(self.log, "a") as file:
            self._process = subprocess.Popen(self._command, stderr=file)

    def ready(self) -> bool:
        assert self.running, f"the daemon exited:\n{self.log.read_text()[-2000:]}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            direct.open(f"http://127.0.0.1:{self._http_port}/readyz", timeout=5).close()
        except OSError:
            return False
        return True

    def wait(self) -> None:
        wait_until(self.ready, "the daemon is ready")

    def signal(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    def stop(self, number: int = 9) -> None:
        """By default it is killed."""
        if self._process:
            self._process.send_signal(number)
            self._process.wait()
