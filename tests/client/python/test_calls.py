"""The SDK's methods beyond hearing and asking."""

import asyncio
import contextlib
import subprocess
from datetime import UTC, datetime, timedelta

import earwitness
import grpc
import numpy
import pytest
import soundfile
import soxr
from conftest import ROOT, clip, samples, spoken, turns
from earwitness import v1


def test_every_call_of_the_api_has_a_method():
    sources = "".join(p.read_text() for p in (ROOT / "client/python/src/earwitness").glob("_*.py"))
    for stub, file in (
        ("memory", v1.memory_pb2),
        ("speakers", v1.speakers_pb2),
        ("admin", v1.admin_pb2),
    ):
        [service] = file.DESCRIPTOR.services_by_name.values()
        for name in set(service.methods_by_name) - {"Listen"}:
            assert f"self.{stub}.{name}" in sources
    public = [
        {n for n in dir(c) if n[0] != "_"} for c in (earwitness.Client, earwitness.AsyncClient)
    ]
    assert public[0] == public[1]


def test_an_empty_space_is_an_error_and_an_absent_one_is_the_default(monkeypatch):
    with pytest.raises(ValueError, match="space is empty"):
        earwitness.Client(space="")
    monkeypatch.delenv("EARWITNESS_SPACE")
    with earwitness.Client() as client:
        assert client.space == "home"


def test_a_users_space_from_creation_to_erasure(memory):
    with earwitness.Client(space=f"auth0|{memory.space}", time_zone="Europe/Paris") as user:
        assert user.create_space(owner="Ada").time_zone == "Europe/Paris"
        user.update_space(delivery=v1.Retention(off=True))
        space = user.update_space(vocabulary=["quince"], enrolled_only=True)
        assert space == user.get_space()
        assert (
            space.policy.delivery.off and space.policy.enrolled_only and not space.policy.words.off
        )
        [record] = user.remember("I am allergic to walnuts.", metadata={"channel": "phone"})
        assert record.speaker.name == "Ada"
        assert user.records(v1.RecordFilter(metadata={"channel": "web"})) == []
        assert "walnuts" in user.get_context(prompt_token_budget=200).prompt_block
        user.delete_space(keep_out=True)
        with pytest.raises(earwitness.Error) as caught:
            user.remember("Hello again.")
        assert not caught.value.retryable
        assert user.space not in [space.name for space in user.list_spaces()]
        user.create_space()
        assert user.remember("Hello again.")


def test_records_sessions_and_devices_are_read_and_corrected(memory):
    memory.create_space(policy=v1.Policy(audio=v1.Retention()))
    sound = earwitness.read_audio(clip("thank-you"))
    [old] = memory.remember("The oars are in the lift.", audio=sound, speaker="Ada", session="a")
    [new] = memory.remember("I raked the leaves.", speaker="Dov", session="b", device="porch")
    assert memory.records(newest_first=True, limit=1) == [new]
    assert memory.get_record_audio(old.id).startswith(b"OggS")
    memory.update_record(old.id, text="The oars are in the loft.", delivery=["whispering"])
    assert "loft" in memory.get_record(old.id).text
    assert [session.id for session in memory.list_sessions(newest_first=True)] == ["b", "a"]
    assert memory.get_session("a").record_count == 1
    assert "porch" in [device.name for device in memory.list_devices().devices]
    counts = memory.count_records(v1.CountRecordsRequest.FACET_SPEAKER)
    assert {count.speaker.name: count.count for count in counts} == {"Ada": 1, "Dov": 1}

    memory.update_record(old.id, private=True)
    assert [r.id for r in memory.records(asker="Dov")] == [new.id]
    memory.update_record(old.id, private=False, delivery=[], asker="Ada")
    assert not memory.get_record(old.id).delivery
    with pytest.raises(ValueError, match="nothing to change"):
        memory.update_record(old.id)


def test_voices_and_sounds_are_managed(memory):
    [first], [_] = (memory.remember("Hello there.", speaker=name) for name in ("Ann", "Anna"))
    moved = memory.merge_speakers("Ann", "Anna")
    assert moved.record_ids == [first.id]
    assert memory.reassign_records(moved.record_ids, "Bea").record_count == 1
    assert "Mum" in memory.update_speaker("Bea", aliases=["Mum"]).aliases
    memory.delete_speaker("Mum")
    assert [speaker.name for speaker in memory.list_speakers()] == ["Anna"]
    assert memory.teach_sound("bell", clip("doorbell-1"), clip("doorbell-2")).clip_count == 2
    memory.delete_sound("bell")
    assert not memory.get_space().taught_sounds


def test_a_short_enrolment_says_what_to_do(memory, caplog):
    reply = memory.enroll_with_quality("Ada", clip("ada-1"))
    assert reply.speaker.name == "Ada"
    assert [problem.kind for problem in reply.quality.problems] == [v1.SampleProblem.KIND_TOO_SHORT]
    assert memory.enroll("Addie", clip("ada-2")).enrolled
    assert "merge the two" in caplog.text and "Ada" not in caplog.text


def test_long_stereo_enrols_and_what_no_call_holds_is_not_retryable(memory, tmp_path):
    voice = numpy.frombuffer(samples("bea-2", "bea-3", "bea-4"), "int16")
    voice = soxr.resample(voice, 16000, 44100)[: 12 * 44100]
    assert len(voice) == 12 * 44100
    soundfile.write(tmp_path / "bea.wav", numpy.stack([voice, voice], axis=1), 44100)
    assert memory.enroll("Bea", tmp_path / "bea.wav").enrolled
    assert memory.ingest(clip("bea-1"))[0].speaker.name == "Bea"
    with pytest.raises(earwitness.Error, match="send less in one call") as caught:
        memory.remember(audio=earwitness.pcm(bytes(17 << 20)))
    assert not caught.value.retryable


def test_the_daemon_judges_turns_and_a_pause_keeps_them_out(memory):
    assert memory.classify_turn("Where is the ladder?").kind == v1.TURN_KIND_QUERY
    with memory.listen(detect_queries=True) as stream:
        stream.write(samples("ada-1", "question-canoe"))
    assert [query for _, query in turns(memory)] == [False, True]
    assert memory.pause_listening(timedelta(hours=1)) > datetime.now(UTC)
    assert memory.remember("The ring is in the vase.") == []
    assert memory.remember("The oars are in the loft.", despite_pause=True)
    assert memory.pause_listening(0) is None


@pytest.mark.parametrize("flags", [[], ["--keep-questions"]])
def test_an_always_on_microphone_stores_questions_as_queries(memory, flags):
    command = [ROOT / "build/bin/earwitness", "listen", "--rate", "16000", "--quiet", *flags]
    subprocess.run(command, input=samples("ada-1", "question-canoe"), check=True)
    assert [query for _, query in turns(memory)] == [False, not flags]


def test_follow_ups_are_passed_on_for_each_asker(memory):
    memory.remember("The ladder is in the shed.", speaker="Ada")
    memory.remember("I bought the paint.", speaker="Dov")
    first = memory.ask("How many times did Ada speak?", asker="Ada", decline_llm=True)
    assert first.reader == v1.READER_BUILT_IN

    def counts(**options):
        return memory.ask("What about Dov?", **options).plan.reduce == v1.REDUCTION_COUNT

    assert not counts(asker="Dov")
    assert not counts(asker="Ada", follows=False)
    assert counts(asker="Ada")
    assert counts(asker="Dov", follows=first)


def test_a_question_may_have_a_deadline_of_its_own(daemon, memory):
    with earwitness.Client(timeout=3600) as patient, daemon.frozen():
        with pytest.raises(earwitness.Error) as caught:
            patient.ask("Where is the ladder?", timeout=0.1)
        assert caught.value.code == grpc.StatusCode.DEADLINE_EXCEEDED


def test_a_digest_gives_the_days_turns(memory):
    noon = datetime(2026, 3, 2, 12, tzinfo=UTC)
    memory.remember("The plumber is coming on Friday at ten.", speaker="Ada", at=noon)
    assert "plumber" in memory.digest(now=noon + timedelta(minutes=5)).text
    assert not memory.digest(noon - timedelta(days=9), noon - timedelta(days=8)).said


async def test_both_kinds_of_watch_miss_nothing_across_a_kill(daemon, memory, nowhere):
    async with earwitness.AsyncClient() as other, contextlib.aclosing(other.watch()) as awaiting:
        with contextlib.closing(memory.watch()) as blocking:
            assert not next(blocking).records
            assert not (await anext(awaiting)).records
            with daemon.down():
                pass
            with earwitness.Client() as writer:
                writer.memory.ListDevices(
                    v1.ListDevicesRequest(space=writer.space), wait_for_ready=True
                )
                [record] = writer.remember("The oars are in the loft.")
            assert next(m for m in blocking if m.records).records == [record]
        async with asyncio.timeout(120):
            while not (message := await anext(awaiting)).records:
                pass
        assert message.records == [record]
    with earwitness.Client(nowhere) as lost, pytest.raises(earwitness.Error, match="not available"):
        next(lost.watch())


async def test_an_export_is_the_commands_file_and_only_a_whole_one_restores(memory, tmp_path):
    memory.remember("Zoë's oars are in the loft.", speaker="Ada")
    path, command = tmp_path / "export.jsonl", ROOT / "build/bin/earwitness"
    memory.export_to(path)
    assert path.stat().st_mode & 0o077 == 0
    subprocess.run([command, "restore", "--check", path], check=True)
    whole = subprocess.check_output([command, "export"], text=True)
    async with earwitness.AsyncClient(space=memory.space + "-copy") as copy:
        path.write_text("".join(whole.splitlines(keepends=True)[:-1]))
        with pytest.raises(ValueError, match="not whole"):
            await copy.restore(path)
        with pytest.raises(earwitness.Error) as caught:
            await copy.export_to(path)
        assert caught.value.code == grpc.StatusCode.NOT_FOUND
        assert list(tmp_path.iterdir()) == [path]
        path.write_text("\N{BYTE ORDER MARK}" + whole.replace("\n", "\r\n"))
        assert (await copy.restore(path)).added_count == 1
        assert (await copy.restore(memory.export())).repeated_count == 1
        assert [record.text.lower() for record in await copy.records()] == spoken(memory)


def test_the_store_is_purged_and_backed_up(memory, tmp_path):
    memory.remember("The oars are in the loft.")
    memory.purge()
    assert memory.backup(tmp_path / "copy").size_bytes > 0
    assert (tmp_path / "copy/FORMAT").exists()
