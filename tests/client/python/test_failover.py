"""The Python SDK, and the C++ library through the command, with two daemons on one database."""

import asyncio
import concurrent.futures
import contextlib
import json
import signal
import socket
import struct
import subprocess
import threading
import types
import urllib.parse

import earwitness
import grpc
import pytest
from conftest import clip, samples, spoken
from earwitness import v1

from tests.cluster.relay import Relay
from tests.cluster.servers import BIN, Daemon, create_key, new_database, wait_until


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The first daemon has relays on both sides. The second has the same port, on 127.0.0.2."""
    folder = tmp_path_factory.mktemp("cluster")
    key = ("--key-file", create_key(folder))
    with new_database() as url:
        port = urllib.parse.urlsplit(url).port
        behind = Relay(port)
        first = Daemon(
            folder / "1.log", "--store", url.replace(f":{port}/", f":{behind.port}/"), *key
        )
        second = Daemon(folder / "2.log", "--store", url, *key, listen=f"127.0.0.2:{first.port}")
        before = Relay(first.port)
        with first, second:
            both = f"127.0.0.1:{before.port}, {second.address}"
            yield types.SimpleNamespace(
                first=first, second=second, before=before, behind=behind, both=both
            )


@pytest.fixture
def cluster(servers, own_space, monkeypatch):
    servers.first.wait()
    servers.second.wait()
    monkeypatch.setenv("EARWITNESS_SERVER", servers.both)
    return servers


@pytest.fixture
def name(cluster, monkeypatch):
    """A DNS name for both daemons, with a name server of its own."""

    def answer(server):
        with contextlib.suppress(OSError):
            while True:
                query, asker = server.recvfrom(512)
                question = query[12 : query.index(0, 12) + 5]
                hosts = (1, 2) if question[-4:-2] == b"\0\1" else ()
                head = query[:2] + struct.pack(">5H", 0x8180, 1, len(hosts), 0, 0)
                found = (struct.pack(">3HIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, n) for n in hosts)
                server.sendto(head + question + b"".join(found), asker)

    monkeypatch.setenv("no_grpc_proxy", "daemons.test")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        threading.Thread(target=answer, args=(server,), daemon=True).start()
        yield f"dns://127.0.0.1:{server.getsockname()[1]}/daemons.test:{cluster.first.port}"


def command(*words):
    done = subprocess.run([BIN / "earwitness", "--json", *words], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_write_whose_reply_is_lost_is_stored_once(cluster):
    cluster.before.lose_replies_with = b"oars"
    try:
        with earwitness.Client() as memory:
            (record,) = memory.remember("The oars are in the loft.")
            command("remember", "The oars need varnish.")
    finally:
        cluster.before.lose_replies_with = None
    assert cluster.before.lost_replies == 2
    assert not record.external_id
    with earwitness.Client() as memory:
        assert spoken(memory) == ["the oars are in the loft.", "the oars need varnish."]


def test_a_request_id_makes_a_repeat_on_another_daemon_a_no_op(cluster):
    turns = [v1.Turn(text="Yes."), v1.Turn(text="Yes.")]
    request = v1.AddTurnsRequest(space="repeat", turns=turns, request_id="one")
    with earwitness.Client() as one, earwitness.Client(cluster.second.address) as other:
        stored, again = one.memory.AddTurns(request), other.memory.AddTurns(request)
    assert (stored.added_count, again.added_count, again.repeated_count) == (2, 0, 2)
    assert again.records == stored.records


async def test_calls_leave_a_daemon_that_has_lost_its_database(cluster, name):
    cluster.behind.lose_replies_with = b""
    try:
        wait_until(lambda: not cluster.first.ready(), "the daemon has lost its database")
        # A client of the name starts with either daemon.
        for address in cluster.both, *[name] * 4:
            async with earwitness.AsyncClient(address) as memory:
                await memory.remember("Python")
            command("--server", address, "remember", "C++")
        with earwitness.Client() as memory:
            assert spoken(memory) == ["python", "c++"] * 5
        # What cannot be sent twice goes to a daemon that was first found sound.
        with earwitness.Client() as memory:
            assert memory.teach_sound("Drill", clip("drill-1")).name == "Drill"
        assert command("enroll", "Ada", clip("ada-1"), clip("ada-2"))["speaker"]["enrolled"]
        with earwitness.Client() as memory, contextlib.closing(memory.watch()) as news:
            assert next(news).cursor
        with earwitness.Client() as memory:
            with pytest.raises(grpc.RpcError):
                memory.admin.ListSpaces(v1.ListSpacesRequest())
            assert memory.admin.ListSpaces(v1.ListSpacesRequest()).spaces
    finally:
        cluster.behind.lose_replies_with = None


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
async def test_streams_and_calls_move_on_with_nothing_lost_or_doubled(cluster, fault):
    def heard(device):
        with earwitness.Client(cluster.second.address) as reader:
            records = reader.records(v1.RecordFilter(devices=[device]))
        return [record.text.lower() for record in records if record.text]

    listen = [BIN / "earwitness", "listen", "--rate", "16000", "--device", "c++", "--quiet"]
    reported = []
    with earwitness.Client() as memory, subprocess.Popen(listen, stdin=subprocess.PIPE) as program:
        memory.create_space()
        news = memory.watch(v1.RecordFilter(devices=["note"]))
        next(news)
        mic = memory.listen(
            device="python", on_event=lambda e: reported.append(e.stored.record.text)
        )
        first, second = samples("ada-1") + bytes(32000), samples("bea-1")
        for write in mic.write, program.stdin.write:
            write(first + second[:32000])
        wait_until(lambda: heard("python") and heard("c++"), "both streams have a record")

        cluster.first.signal(fault)
        try:
            for write in mic.write, program.stdin.write:
                write(second[32000:])
            program.stdin.close()
            await asyncio.gather(
                asyncio.to_thread(memory.remember, "Python", device="note"),
                asyncio.to_thread(command, "remember", "C++"),
                asyncio.to_thread(mic.close),
            )
            assert program.wait() == 0
            assert next(reply.records for reply in news if reply.records)[0].text == "Python"
        finally:
            news.close()
            cluster.first.signal(signal.SIGCONT)
        if fault == signal.SIGSTOP:
            cluster.first.wait()
        for device in "python", "c++":
            canoe, other = heard(device)
            assert "canoe" in canoe and "planted" in other and "morning" in other
        assert [text.lower() for text in reported if text] == heard("python")
        assert spoken(memory).count("python") == spoken(memory).count("c++") == 1


def test_every_address_is_named_when_none_answers(nowhere):
    with earwitness.Client([nowhere, "unix:/nowhere"]) as memory:
        with pytest.raises(earwitness.Error, match=f"{nowhere},unix:/nowhere"):
            memory.status()
        with pytest.raises(earwitness.Error, match="not available"):
            memory.ingest(clip("ada-1"))
    words = [BIN / "earwitness", "--server", f"{nowhere},unix:/nowhere", "ingest", clip("ada-1")]
    assert (
        f"{nowhere},unix:/nowhere" in subprocess.run(words, capture_output=True, text=True).stderr
    )
    with pytest.raises(ValueError, match="empty"):
        earwitness.Client(f"{nowhere},")


def test_both_libraries_spell_the_space_alike_for_a_proxy():
    headers = []

    class Proxy(grpc.GenericRpcHandler):
        def service(self, call):
            headers.append(dict(call.invocation_metadata)["earwitness-space"])

    proxy = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [Proxy()])
    address, space = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}", "é/家 (1)~"
    proxy.start()
    with earwitness.Client(address, space=space) as memory:
        for call in memory.records, lambda: memory.ingest(clip("ada-1")):
            with pytest.raises(earwitness.Error):
                call()
    for words in ["records"], ["listen", "--rate", "16000"]:
        start = [BIN / "earwitness", "--server", address, "--space", space]
        subprocess.run([*start, *words], input=bytes(32000), capture_output=True)
    proxy.stop(None)
    assert len(headers) >= 4 and set(headers) == {"%C3%A9%2F%E5%AE%B6%20%281%29~"}
