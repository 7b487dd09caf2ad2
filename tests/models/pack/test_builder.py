"""The cache, the choice of pack, and downloads, with small recipes and a hub on loopback."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from models.pack import packs, sources
from models.pack.part import Part, expect
from models.pack.sources import BuildError, HubFile, RefusedError
from models.pack.store import Store, point

HEADER = {"name": "standard", "notice": ""}
runs = []


def small(folder):
    runs.append("small")
    (folder / "network.onnx").write_text("small weights")
    return Part("small-1", "Small, by a test", "MIT")


def other(folder):
    (folder / "network.onnx").write_text("other weights")
    return Part("other-1", "Other, by a test", "MIT")


def refused(folder):
    runs.append("refused")
    raise RefusedError("the model hub refused it")


def timed_out(folder):
    raise BuildError("could not download it")


def misbehaving(folder):
    (folder / "network.onnx").write_text("half")
    expect(False, "it works")


@pytest.fixture
def store(tmp_path, monkeypatch):
    runs.clear()
    monkeypatch.setattr(packs, "SHARED", {"recognizer": small})
    monkeypatch.setattr(packs, "BASIC", {"voice_encoder": other})
    monkeypatch.setattr(packs, "COPIES", {"voice_encoder": small})
    return Store(tmp_path)


def manifest(folder):
    return json.loads((folder / "pack.json").read_text())


def test_a_second_build_redoes_nothing(store):
    first = store.pack({"recognizer": small}, HEADER)
    inode = (first / "pack.json").stat().st_ino
    assert store.pack({"recognizer": small}, HEADER) == first
    assert (first / "pack.json").stat().st_ino == inode
    assert runs == ["small"]
    assert "Small, by a test. MIT." in (first / "NOTICE").read_text()


@pytest.mark.parametrize("file", ["recognizer/network.onnx", "pack.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_text("small weighty")])
def test_a_build_mends_a_damaged_pack(store, file, damage):
    folder = store.pack({"recognizer": small}, HEADER)
    before = (folder / file).read_text()
    damage(folder / file)
    assert (store.pack({"recognizer": small}, HEADER) / file).read_text() == before


def test_changing_the_pack_leaves_the_old_one_whole(store, tmp_path):
    old = store.pack({"recognizer": small}, HEADER)
    point(tmp_path / "models", old)
    point(tmp_path / "models", store.pack({"recognizer": other}, HEADER))
    assert (tmp_path / "models/recognizer/network.onnx").read_text() == "other weights"
    assert (old / "recognizer/network.onnx").read_text() == "small weights"


def test_a_model_that_fails_its_check_leaves_nothing(store, tmp_path):
    with pytest.raises(BuildError, match="it works"):
        store.pack({"recognizer": misbehaving}, HEADER)
    assert not list(tmp_path.glob("*/*"))


def test_pruning_keeps_the_chosen_pack_and_recent_ones(store):
    chosen, stale, recent = (
        store.pack({"recognizer": small}, HEADER | {"name": name}) for name in "abc"
    )
    for folder in chosen, stale:
        os.utime(folder, (0, 0))
    store.prune(keep=chosen)
    assert [folder.exists() for folder in (chosen, stale, recent)] == [True, False, True]


def test_a_refusal_gives_the_basic_pack_and_says_how_to_get_the_standard(store, monkeypatch):
    monkeypatch.setattr(packs, "STANDARD", {"voice_encoder": refused})
    built = manifest(packs.user_pack(store, None, "none"))
    assert (built["name"], built["models"]["voice_encoder"]["id"]) == ("basic", "other-1")
    assert "--pack standard" in built["notice"]
    with pytest.raises(RefusedError):
        packs.user_pack(store, "standard", "none")


def test_a_time_out_is_no_reason_to_fall_back(store, monkeypatch):
    monkeypatch.setattr(packs, "STANDARD", {"voice_encoder": timed_out})
    with pytest.raises(BuildError, match="could not download"):
        packs.user_pack(store, None, "none")
    with pytest.raises(BuildError, match="could not download"):
        packs.pack_for_tests(store, "none")


def test_the_test_pack_asks_the_hub_once_and_then_uses_copies(store, monkeypatch):
    monkeypatch.setattr(packs, "STANDARD", {"voice_encoder": refused})
    assert packs.pack_for_tests(store, "none") == packs.pack_for_tests(store, "none")
    assert runs == ["refused", "small"]


class Hub(BaseHTTPRequestHandler):
    """Serves b"weights", with the status that the file is named after."""

    def do_HEAD(self):
        self.send_response(int(self.path.rpartition("/")[2]))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"tag"')
        self.send_header("Content-Length", "7")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"

        def download(*names, revision):
            return huggingface_hub.hf_hub_download(
                *names, revision=revision, endpoint=endpoint, cache_dir=tmp_path, token=False
            )

        monkeypatch.setattr(sources, "hf_hub_download", download)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield lambda status, content: HubFile(
            "maker/model", "a" * 40, str(status), hashlib.sha256(content).hexdigest()
        ).fetch()
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "kind"),
    [(401, RefusedError), (403, RefusedError), (404, RefusedError), (400, BuildError)],
)
def test_only_the_hubs_no_is_a_refusal(fetch, status, kind):
    with pytest.raises(BuildError, match="maker/model") as failure:
        fetch(status, b"weights")
    assert failure.type is kind


def test_a_bad_checksum_is_an_error_and_the_next_run_fetches_again(fetch, tmp_path):
    with pytest.raises(BuildError, match="SHA-256") as failure:
        fetch(200, b"other weights")
    assert failure.type is BuildError
    assert not list(tmp_path.glob("*/blobs/*"))
    assert fetch(200, b"weights").read_bytes() == b"weights"


def test_every_model_of_the_test_pack_carries_its_licence(pack):
    for role, model in manifest(pack)["models"].items():
        assert (pack / role / "LICENSE").stat().st_size > 200
        assert model["credit"] in (pack / "NOTICE").read_text()
