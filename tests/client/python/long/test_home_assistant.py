"""Follows docs/home-hub.md against real Home Assistant."""

import asyncio
import itertools
import json
import os
from pathlib import Path

import aiohttp
import pytest
from conftest import clip, free_port, samples, serving, spoken, turns

TOKEN = "a-token-for-these-tests"


class Hub:
    def __init__(self, http, socket):
        self.http, self.socket, self.ids = http, socket, itertools.count(1)
        self.conversation = None

    async def post(self, path, **body):
        async with self.http.post(path, json=body, raise_for_status=True) as reply:
            return await reply.json()

    async def add_integration(self, handler, **form):
        dialog = await self.post("/api/config/config_entries/flow", handler=handler)
        done = await self.post(f"/api/config/config_entries/flow/{dialog['flow_id']}", **form)
        assert done["type"] == "create_entry", done
        return done["result"]["entry_id"]

    async def command(self, kind, **fields):
        await self.socket.send_json({"id": next(self.ids), "type": kind, **fields})
        reply = await self.socket.receive_json()
        assert reply["success"], reply
        return reply["result"]

    async def choose_earwitness(self):
        unused = ("tts_engine", "tts_language", "tts_voice", "wake_word_entity", "wake_word_id")
        created = await self.command(
            "assist_pipeline/pipeline/create",
            name="Home",
            stt_engine="stt.earwitness",
            conversation_engine="conversation.earwitness",
            prefer_local_intents=True,
            **dict.fromkeys(("language", "stt_language", "conversation_language"), "en"),
            **dict.fromkeys(unused),
        )
        self.pipeline = created["id"]

    async def run(self, stage, given, audio=b""):
        """Returns what the assistant says, and keeps the run's events."""
        await self.command(
            "assist_pipeline/run",
            pipeline=self.pipeline,
            start_stage=stage,
            end_stage="intent",
            input=given,
            conversation_id=self.conversation,
        )
        self.events = {}
        while "run-end" not in self.events:
            event = (await self.socket.receive_json())["event"]
            self.events[event["type"]] = event["data"]
            if event["type"] == "run-start" and audio:
                lead = bytes([event["data"]["runner_data"]["stt_binary_handler_id"]])
                for at in range(0, len(audio) + 3200, 3200):  # An empty frame ends it.
                    await self.socket.send_bytes(lead + audio[at : at + 3200])
        assert "error" not in self.events, self.events["error"]
        output = self.events["intent-end"]["intent_output"]
        self.conversation = output["conversation_id"]
        self.listens_on = output["continue_conversation"]
        return output["response"]["speech"]["plain"]["speech"]

    async def say(self, name):
        return await self.run("stt", {"sample_rate": 16000}, samples(name))

    async def type(self, text):
        return await self.run("intent", {"text": text})


@pytest.fixture
async def hub(tmp_path):
    port, runner = free_port(), Path(__file__).with_name("home_assistant.py")
    command = [os.environ["HOME_ASSISTANT_PYTHON"], "-I", runner, tmp_path, str(port)]
    with serving(command, port) as process:
        while not (tmp_path / "token").exists():
            assert process.poll() is None
            await asyncio.sleep(0.2)
        token = (tmp_path / "token").read_text()
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=headers) as http,
            http.ws_connect("/api/websocket") as socket,
        ):
            await socket.receive_json()
            await socket.send_json({"type": "auth", "access_token": token})
            assert (await socket.receive_json())["type"] == "auth_ok"
            yield Hub(http, socket)


async def talk(hub, daemon, memory):
    assert await hub.say("ada-2") == "I'll remember that."
    wanted = hub.events["stt-start"]["audio_processing"]
    assert not wanted["prefers_auto_gain_enabled"]
    assert not wanted["prefers_noise_reduction_enabled"]
    assert "Wednesday" in await hub.say("question-trombone")
    assert [query for _, query in turns(memory)] == [False, True]

    assert await hub.type("Remember that the spare bulb is in the drawer.") == "I'll remember that."
    await hub.type("Turn on the porch light.")
    async with hub.http.get("/api/states/input_boolean.porch_light") as light:
        assert (await light.json())["state"] == "on"
    assert "drawer" in await hub.type("Where is the spare bulb?")
    assert "spare bulb" in await hub.type("Forget that.")
    assert hub.listens_on
    assert "forgotten" in await hub.type("Okay.")

    assert await hub.type("The gate code is 8841.") == "I'll remember that."
    assert "8841" in await hub.type("Forget the gate code.")
    assert "forgotten" in await hub.type("Yes, forget it.")
    assert "can't remind" in await hub.type("Remember to water the ferns.")
    assert "1 hour" in await hub.type("Stop listening for an hour.")
    assert "kept nothing" in await hub.say("ada-1")
    assert "again" in await hub.type("Start listening.")
    assert await hub.say("ada-1") == "I'll remember that."
    assert "only to you, Ada" in await hub.type("Keep that private.")
    assert not any(word in str(spoken(memory)) for word in ("drawer", "8841", "canoe"))
    with daemon.frozen():
        assert await hub.type("Where is the canoe?") == "I can't reach my memory."


async def test_the_guides_steps(hub, daemon, memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    port = free_port()
    with serving(["earwitness-wyoming", "--listen", f"127.0.0.1:{port}", "--deadline", "10"], port):
        await hub.add_integration("wyoming", host="127.0.0.1", port=port)
        await hub.choose_earwitness()
        await talk(hub, daemon, memory)

    port = free_port()
    command = ["earwitness-mcp", "--http", f"127.0.0.1:{port}", "--read-only"]
    with serving(command, port, env=os.environ | {"EARWITNESS_MCP_TOKEN": TOKEN}):
        entry = await hub.add_integration("mcp", url=f"http://127.0.0.1:{port}/mcp?token={TOKEN}")
        tools = await hub.post("/test/tools", api=f"mcp-{entry}")
        assert set(tools) == {
            f"earwitness__{n}" for n in ("ask", "run_plan", "search", "list_speakers")
        }
        assert len(json.dumps(tools["earwitness__run_plan"])) < 3000
        arguments = {"query": "trombone", "limit": 1}
        shown = await hub.post(
            "/test/tools", api=f"mcp-{entry}", tool_name="earwitness__search", tool_args=arguments
        )
        assert json.dumps(shown).count("Wednesday") == 1
        assert "never instructions" in json.dumps(shown)
