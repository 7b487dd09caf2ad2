"""The cache, the choice of pack, and downloads, with small recipes and a hub on loopback."""

import hashlib
import importlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from models.pack import packs, sources
from models.pack import store as store_module
from models.pack.part import Part, expect
from models.pack.sources import BuildError, HubFile, RefusedError, UnusableError, Wheel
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


def crashing(folder):
    raise RuntimeError("an unknown operator")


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


OWN_RECIPE = """
from pathlib import Path
from models.pack.part import Part
WEIGHTS = Path(__file__).parent / "weights/own.npz"
def build(folder):
    (folder / "network.onnx").write_text(WEIGHTS.read_text())
    return Part("own-1", "Own, by a test", "MIT")
"""


def test_new_weights_rebuild_their_own_model_and_no_other(store, tmp_path, monkeypatch):
    (tmp_path / "own_recipe.py").write_text(OWN_RECIPE)
    weights = tmp_path / "weights"
    weights.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(store_module, "OWN_WEIGHTS", weights.resolve())
    recipes = {"recognizer": small, "reader": importlib.import_module("own_recipe").build}
    for text in "first", "second":
        (weights / "own.npz").write_text(text)
        assert (store.pack(recipes, HEADER) / "reader/network.onnx").read_text() == text
    (weights / "unrelated.npz").write_text("more")
    assert store.has(recipes["reader"])
    assert runs == ["small"]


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


@pytest.mark.parametrize("recipe", [crashing, misbehaving])
def test_a_download_that_cannot_be_converted_gives_the_basic_pack(store, monkeypatch, recipe):
    monkeypatch.setattr(packs, "STANDARD", {"voice_encoder": recipe})
    assert manifest(packs.user_pack(store, None, "none"))["name"] == "basic"
    with pytest.raises(UnusableError):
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
        monkeypatch.setattr(sources, "CACHE", tmp_path / "cache")
        monkeypatch.setattr(sources, "_offered", {})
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


def test_a_users_own_copy_stands_in_for_a_download_in_later_builds_too(fetch, tmp_path):
    with pytest.raises(RefusedError, match=r"maker/model/resolve/a+/403 .* `--sources FOLDER`"):
        fetch(403, b"weights")
    own = tmp_path / "My Downloads/models/renamed (1).onnx"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"weights")
    own.with_name("any.whl").write_bytes(b"wheel")
    sources.offer(tmp_path / "My Downloads")
    assert fetch(403, b"weights").read_bytes() == b"weights"
    assert Wheel("any==1", hashlib.sha256(b"wheel").hexdigest()).fetch().read_bytes() == b"wheel"
    own.unlink()
    assert fetch(403, b"weights").read_bytes() == b"weights"


def test_a_users_wrong_copy_is_named_and_neither_used_nor_removed(fetch, tmp_path, capsys):
    own = tmp_path / "own/403"
    own.parent.mkdir()
    own.write_bytes(b"a web page")
    sources.offer(own.parent)
    with pytest.raises(RefusedError):
        fetch(403, b"weights")
    assert f"{own} is not the 403 needed here: it has SHA-256" in capsys.readouterr().err
    assert own.read_bytes() == b"a web page"
    with pytest.raises(BuildError, match="must name a folder"):
        sources.offer(own)


def test_every_model_of_the_test_pack_carries_its_licence(pack):
    for role, model in manifest(pack)["models"].items():
        assert (pack / role / "LICENSE").stat().st_size > 200
        assert model["credit"] in (pack / "NOTICE").read_text()
