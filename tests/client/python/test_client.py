import asyncio
import io
import json
import re
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import av
import earwitness
import grpc
import jsonschema
import pytest
import soundfile
from conftest import Daemon, clip, samples, spoken
from earwitness import v1

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_a_recording_is_heard_once_and_answers_a_question(memory):
    first = memory.ingest(clip("ada-1"))
    assert [r.id for r in memory.ingest(clip("ada-1"))] == [r.id for r in first]
    assert len(spoken(memory)) == 1
    answer = memory.ask(earwitness.read_audio(clip("question-canoe")))
    assert "garage" in answer.values[0].text
    assert answer.evidence[0].record.id == first[0].id
    assert memory.ask("Where is my passport?").HasField("abstention")


async def test_the_asyncio_client_hears_a_wav_of_floats_and_forgets_it(tmp_path):
    sound, rate = soundfile.read(clip("bea-1"), always_2d=True)
    soundfile.write(tmp_path / "a.wav", sound.repeat(2, axis=1), rate, subtype="FLOAT")
    async with earwitness.AsyncClient() as memory:
        await memory.enroll("Bea", clip("bea-2"), clip("bea-3"), clip("bea-4"))
        [record] = await memory.ingest(tmp_path / "a.wav", at=NOON)
        assert record.speaker.name == "Bea"
        assert abs(record.capture_time.ToDatetime(UTC) - NOON) < timedelta(seconds=1)
        assert (await memory.search("fence")).hits[0].record.id == record.id
        target = v1.ForgetTarget(record_ids=[record.id])
        preview = await memory.forget(target)
        assert await memory.records()
        await memory.forget(target, preview.confirmation)
        assert not await memory.records()


def test_records_follows_the_pages(memory):
    memory.add_turns([v1.Turn(sounds=["Knock"], session="s") for _ in range(1001)])
    assert len({record.id for record in memory.records()}) == 1001


async def test_both_streams_resume_after_a_kill_with_nothing_lost_or_doubled(daemon, memory):
    events = []
    first, rest = samples("ada-1"), samples("dov-2", "cleo-1")
    async with earwitness.AsyncClient(space=memory.space + "-async") as other:
        blocking = memory.listen(at=NOON, on_event=events.append)
        awaiting = other.listen(at=NOON)

        async def write(data):
            blocking.write(data)
            await awaiting.write(data)

        await write(first)
        assert len(blocking.end_turn()) == len(await awaiting.end_turn()) == 1
        await write(rest[:30001])  # In the middle of a word, and of a sample.
        await asyncio.sleep(0.2)
        with daemon.down():
            await write(rest[30001:])
        await awaiting.close()
        blocking.close()
        for records in memory.records(), await other.records():
            records = [record for record in records if record.text]
            assert len(records) == 3
            for record, word in zip(records, ("garage", "window", "bakery"), strict=True):
                assert word in record.text
            second = records[1].capture_time.ToDatetime(UTC) - NOON
            assert second.total_seconds() == pytest.approx(len(first) / 32000, abs=0.6)
    stored = [e.stored.record.id for e in events if e.HasField("stored")]
    assert stored == [record.id for record in memory.records()]


def encode(pcm, container, **options):
    """Opus in `container`, as a live encoder writes it, and the same as bare packets."""
    output, packets = io.BytesIO(), []
    with av.open(output, "w", container, options) as file:
        track = file.add_stream("libopus", 16000, {"compression_level": "0"}, layout="mono")
        frame = av.AudioFrame("s16", "mono", len(pcm) // 2)
        frame.sample_rate, frame.pts = 16000, 0
        frame.planes[0].update(pcm)
        for packet in [*track.encode(frame), *track.encode(None)]:
            packets.append(bytes(packet))
            file.mux(packet)
    return output.getvalue(), packets


def test_ogg_webm_and_packets_resume_after_a_kill_at_their_true_times(daemon, memory):
    first = samples("ada-1") + bytes(32000)
    pcm = first + samples("dov-2")
    ogg, packets = encode(pcm, "ogg")
    webm, _ = encode(pcm, "webm", live="1", cluster_time_limit="1000")
    pieces = {
        "ogg": [ogg[at : at + 3] for at in range(0, len(ogg), 3)],
        "webm": [webm[at : at + 3] for at in range(0, len(webm), 3)],
        "packets": packets,
    }
    stored = {name: threading.Event() for name in pieces}

    def open_stream(name):
        def on_event(event):
            if event.progress.durable_offset.seconds > 1:
                stored[name].set()

        stream = memory.listen(at=NOON, device=name, on_event=on_event)
        stream.playback(False)  # It opens a connection before the encoding is known.
        return stream

    def write(begin, end):
        for name, stream in streams.items():
            for piece in pieces[name][
                int(begin * len(pieces[name])) : int(end * len(pieces[name]))
            ]:
                (stream.write_packet if name == "packets" else stream.write)(piece)

    streams = {name: open_stream(name) for name in pieces}
    write(0, 0.8)
    assert all(event.wait(120) for event in stored.values())
    with daemon.down():
        write(0.8, 1)
    for name, stream in streams.items():
        stream.close()
        one, two = [r for r in memory.records(v1.RecordFilter(devices=[name])) if r.text]
        assert "garage" in one.text
        assert re.search("^The .*too short.*window", two.text)
        second = two.capture_time.ToDatetime(UTC) - NOON
        assert second.total_seconds() == pytest.approx(len(first) / 32000, abs=0.4)
        assert stream.position == pytest.approx(len(pcm) / 32000, abs=0.1)


def test_a_full_buffer_drops_whole_clusters_and_damage_is_named(daemon, memory):
    new = samples("finn-2")
    webm, _ = encode(samples("finn-1") + new, "webm", live="1", cluster_time_limit="500")
    with daemon.down():
        seconds = len(new) / 32000 + 0.8
        stream = memory.listen(buffer_seconds=seconds, wait_for_daemon=True)
        stream.write(webm)
    stream.close()
    [text] = spoken(memory)
    assert "science" in text
    damaged = memory.listen()
    with pytest.raises(ValueError, match="stops being Ogg"):
        damaged.write(clip("ada-1").read_bytes() + bytes(100))
    with pytest.raises(ValueError, match="began with write"):
        damaged.write_packet(b"\x08")
    damaged.abort()


async def test_ingest_resumes_and_a_full_buffer_drops_only_its_oldest_audio(
    daemon, memory, tmp_path
):
    old, new = samples("finn-1"), samples("finn-2")
    seconds = len(new) / 32000 + 0.5
    with soundfile.SoundFile(tmp_path / "long.flac", "w", 16000, 1) as file:
        file.buffer_write(samples(*(f"emil-{n}" for n in range(1, 6))), "int16")
    async with earwitness.AsyncClient(space=memory.space + "-file") as other:
        await other.remember("It begins.")
        ingesting = asyncio.create_task(other.ingest(tmp_path / "long.flac"))
        while len(await other.records()) < 2:
            await asyncio.sleep(0.01)
        with daemon.down():
            stream = memory.listen(at=NOON, buffer_seconds=seconds, wait_for_daemon=True)
            stream.write(old + new)
        stream.close()
        assert len([record for record in await ingesting if record.text]) == 5
        assert len([record for record in await other.records() if record.text]) == 6
    assert stream.dropped_seconds == pytest.approx(len(old) / 32000 - 0.5, abs=0.1)
    [text] = spoken(memory)
    assert "science" in text


def test_a_small_buffer_loses_nothing_to_a_fast_writer_and_skip_moves_the_clock(memory):
    with memory.listen(at=NOON, buffer_seconds=1) as stream:
        stream.write(samples("dov-1"))
        stream.skip(3600)
        stream.write(samples("dov-2"))
    assert stream.dropped_seconds == 0
    hours = [r.capture_time.ToDatetime(UTC).hour for r in memory.records() if r.text]
    assert hours == [12, 13]


def test_own_transcripts_and_playback_reach_the_records(memory):
    with memory.listen(client_transcribes=True) as stream:
        stream.write(samples("ada-3"))
        stream.transcript("Buy quince jam.", speaker="Ada")
        stream.playback(True)
        stream.write(samples("emil-1"))
        stream.playback(False)
    said, echo = [record for record in memory.records() if record.role]
    assert (said.text, said.speaker.name) == ("Buy quince jam.", "Ada")
    assert said.prosody.pitch_hz > 0
    assert echo.role == v1.ROLE_ASSISTANT


async def test_errors_name_their_cause(memory, nowhere, tmp_path):
    with earwitness.Client(nowhere) as lost:
        with pytest.raises(earwitness.Error, match=f"not available at {nowhere}") as caught:
            lost.status()
        assert caught.value.retryable
        with pytest.raises(earwitness.Error, match="not available"), lost.listen() as stream:
            stream.write(bytes(320))
    (tmp_path / "bad.opus").write_bytes(b"no audio at all" * 99999)
    async with earwitness.AsyncClient() as other:
        for _ in range(10):  # The refusal races the writes.
            with pytest.raises(earwitness.Error, match="sample_rate_hz"):
                async with other.listen(sample_rate=5000) as stream:
                    await stream.write(bytes(320000))
            with pytest.raises(earwitness.Error) as caught:
                await other.ingest(tmp_path / "bad.opus")
            assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT
    assert not [t for t in threading.enumerate() if t.name == "earwitness-listen"]


async def test_a_token_and_tls_reach_calls_streams_and_stubs(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    daemon = Daemon(tmp_path / "data", "--tls-cert", certificate, "--tls-key", key)
    secret = subprocess.check_output([*daemon.command, "--create-operator-token"])
    (tmp_path / "token").write_bytes(secret)
    monkeypatch.setenv("EARWITNESS_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("EARWITNESS_CLIENT_TLS_CA", str(certificate))
    daemon.start()
    try:
        with earwitness.Client(daemon.address) as memory:
            assert memory.ingest(clip("thank-you"))
            assert list(memory.admin.Export(v1.ExportRequest(space=memory.space)))
            traced = {"metadata": [("x-request-id", "1")]}
            assert memory.admin.GetStatus(v1.GetStatusRequest(), **traced).version
            assert memory.admin.GetStatus.future(v1.GetStatusRequest(), **traced).result().version
            made = memory.create_token(v1.SCOPE_FORGET, description="erasure")
            other = memory.create_token(v1.SCOPE_READ, spaces=["acme/*"])
            memory.revoke_token(other.token.id)
            assert [t.description for t in memory.list_tokens()][1:] == ["erasure"]
        with earwitness.Client(daemon.address, token=made.secret) as eraser:
            with pytest.raises(earwitness.Error, match="CreateToken needs"):
                eraser.create_token(v1.SCOPE_ADMIN)
            eraser.delete_space()
        async with earwitness.AsyncClient(daemon.address) as memory:
            assert await memory.ingest(clip("thank-you"))
            assert (await memory.admin.ListTokens(v1.ListTokensRequest())).tokens
        async with earwitness.AsyncClient(daemon.address, token="wrong") as memory:
            with pytest.raises(earwitness.Error) as caught:
                await memory.ingest(clip("thank-you"))
            assert caught.value.code == grpc.StatusCode.UNAUTHENTICATED
    finally:
        daemon.kill()


def test_a_plan_that_fits_the_tools_schema_runs(memory):
    schema = earwitness.plan_tool()["function"]["parameters"]
    jsonschema.Draft202012Validator.check_schema(schema)
    for keyword in "$ref", "anyOf", "oneOf", "format":
        assert f'"{keyword}"' not in json.dumps(schema)
    for day, speaker in enumerate(["Ada", "Dov", "Dov"]):
        memory.remember("I raked the leaves.", speaker=speaker, at=NOON + timedelta(days=day))
    plan = {
        "select": {"topic": "raked leaves", "said": {"start_time": "2026-03-01T00:00:00+01:00"}},
        "reduce": "REDUCTION_MORE_FREQUENT",
        "sides": [{"label": n, "plan": {"select": {"speakers": [n]}}} for n in ("Ada", "Dov")],
    }
    jsonschema.validate(plan, schema)
    assert memory.ask(earwitness.parse_plan(json.dumps(plan))).values[0].text == "Dov"
    with pytest.raises(ValueError, match="subject"):
        earwitness.parse_plan({"select": {"subject": "leaves"}})


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Where is the canoe?", True),
        ("okay how many times did the bell ring", True),
        ("did i lock the shed", True),
        ("Hey Jarvis. When is Dr. Oak coming?", True),
        ("Can you tell me who rang", True),
        ("Remind me where the ladder is.", True),
        ("Can you move the lesson to Friday?", False),
        ("Can you please remember that the gate sticks?", False),
        ("I left the kite upstairs. Is it raining?", False),
        ("When I left, the gate was shut.", False),
        ("Will is coming on Sunday.", False),
        ("", False),
    ],
)
def test_only_a_turn_that_states_nothing_is_a_question(text, asks):
    assert earwitness.is_question(text) == asks
