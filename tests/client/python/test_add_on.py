"""Runs the Home Assistant add-on's script on loopback, and does what the Supervisor does to it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import earwitness
from conftest import ROOT, free_port, serving, spoken

SCRIPT = ["bash", ROOT / "deploy/package/home-assistant/run.sh"]


class AddOn:
    def __init__(self, data, **options):
        data.mkdir(exist_ok=True)
        (data / "options.json").write_text(json.dumps(options))
        self.port, self.page = free_port(), f"127.0.0.1:{free_port()}"
        self.env = os.environ | {
            "PATH": f"{ROOT / 'build/bin'}:{os.environ['PATH']}",
            "EARWITNESS_SERVER": f"127.0.0.1:{free_port()}",
            "EARWITNESSD_MODELS_DIR": str(ROOT / "build/test-models"),
            "ADDON_DATA": str(data),
            "ADDON_WYOMING": f"127.0.0.1:{self.port}",
            "ADDON_PEER": "127.0.0.1",
            "ADDON_PAGE": self.page,
        }

    @contextlib.contextmanager
    def running(self):
        with (
            serving(SCRIPT, self.port, env=self.env) as self.process,
            earwitness.Client(self.env["EARWITNESS_SERVER"], timeout=120) as self.memory,
        ):
            self.wait_for_daemon()
            yield self

    def wait_for_daemon(self):
        self.memory.admin.GetStatus(earwitness.v1.GetStatusRequest(), wait_for_ready=True)

    def kill_daemon(self):
        pid = self.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if Path(f"/proc/{child}/comm").read_text() == "earwitnessd\n":
                os.kill(int(child), signal.SIGKILL)
                while Path(f"/proc/{child}").exists():
                    time.sleep(0.05)


def test_it_stops_cleanly_and_a_backup_of_it_running_restores(tmp_path):
    data, backup = tmp_path / "data", tmp_path / "backup"
    with AddOn(data).running() as add_on:
        add_on.memory.remember("The oars are in the loft.")
        subprocess.run([*SCRIPT, "copy"], env=add_on.env, check=True)
        shutil.copytree(data, backup, ignore=shutil.ignore_patterns("live"))
        subprocess.run([*SCRIPT, "drop-copy"], env=add_on.env, check=True)
        assert not (data / "memory").exists()
        add_on.memory.remember("The ladder is in the shed.")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://{add_on.page}/readyz").status == 200
    assert add_on.process.returncode == 0
    assert (data / "memory/FORMAT").exists()
    with AddOn(backup).running() as restored:
        assert spoken(restored.memory) == ["the oars are in the loft."]
        restored.kill_daemon()
        assert restored.process.wait(120) == 1


def test_with_a_recogniser_the_bridge_outlives_the_daemon(tmp_path, nowhere):
    with AddOn(tmp_path, recognizer=nowhere).running() as add_on:
        add_on.memory.remember("The oars are in the loft.")
        add_on.kill_daemon()
        with socket.create_connection(("127.0.0.1", add_on.port)) as bridge:
            bridge.sendall(b'{"type": "describe"}\n')
            assert b"info" in bridge.recv(100)
        add_on.wait_for_daemon()
        assert spoken(add_on.memory) == ["the oars are in the loft."]
    assert add_on.process.returncode == 0
