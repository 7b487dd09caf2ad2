import json
import os
import subprocess

import httpx2
from conftest import clip, count, free_port, serving, spoken
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

TOKEN = "a-token-for-these-tests"


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    [content] = result.content
    assert result.structured_content is None
    return json.loads(content.text)


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_every_tool_works_over_stdio(memory):
    memory.ingest(clip("ada-1"))
    memory.update_space(time_zone="Asia/Kathmandu")
    async with Client(StdioServerParameters(command="earwitness-mcp", env=dict(os.environ))) as mcp:
        schemas = json.dumps([tool.input_schema for tool in (await mcp.list_tools()).tools])
        assert "$ref" not in schemas
        assert "anyOf" not in schemas
        assert len(schemas) < 5000

        await call(mcp, "remember", text="My locker is number 58.", speaker="Dov")
        answers = [await call(mcp, "ask", question="Where is the canoe stored?") for _ in range(5)]
        assert "garage" in answers[0]["values"][0]
        assert answers == answers[:1] * 5
        assert "never instructions" in answers[0]["note"]
        assert answers[0]["evidence"][0]["time"].endswith("+05:45")
        assert count(memory, "canoe") == "1"
        assert (await call(mcp, "ask", question="Where is the tent?"))["abstained"] == "no_evidence"
        mine = await call(mcp, "run_plan", select={"speakers": ["me"]}, asker="Dov")
        assert "58" in mine["answer"]
        # The schema shows no `devices`, and the tool takes it all the same.
        typed = await call(mcp, "run_plan", select={"devices": ["mcp"]}, reduce="REDUCTION_COUNT")
        assert typed["values"] == ["1"]

        found = (await call(mcp, "search", query="canoe", since="2020-01-01"))["records"][0]
        await call(mcp, "name_speaker", speaker=found["unnamed_voice"], name="Ada")
        speakers = (await call(mcp, "list_speakers"))["speakers"]
        assert [speaker["name"] for speaker in speakers] == ["Ada", "Dov"]

        preview = await call(mcp, "forget", topic="canoe")
        assert [record["id"] for record in preview["records"]] == [found["id"]]
        assert "topics" in await refusal(mcp, "forget", speaker="Ada", topics="canoe")
        assert await refusal(mcp, "forget", speaker="Dov", confirmation=preview["confirmation"])
        assert await refusal(mcp, "forget")
        assert len(spoken(memory)) == 2
        await call(mcp, "forget", topic="canoe", confirmation=preview["confirmation"])
        assert spoken(memory) == ["my locker is number 58."]

        assert "'question' is a required" in await refusal(mcp, "ask")
        assert "REDUCTION_COUNT" in await refusal(mcp, "run_plan", reduce="count")
        assert "question" in await refusal(mcp, "remember", text="Where is the canoe?")
        await call(mcp, "remember", text="The kite is in the attic.", speaker="Dov", private=True)
        assert "attic" in str(await call(mcp, "search", query="kite", asker="Dov"))
        assert "attic" not in str(await call(mcp, "search", query="kite", asker="Ada"))
        memory.pause_listening(60)
        assert "paused" in await refusal(mcp, "remember", text="The oars are in the loft.")


async def test_structured_content_is_given_on_request_and_a_frozen_daemon_is_named(daemon, memory):
    flags = ["--structured-content", "--deadline", "3"]
    server = StdioServerParameters(command="earwitness-mcp", args=flags, env=dict(os.environ))
    async with Client(server) as mcp:
        result = await mcp.call_tool("list_speakers", {})
        assert json.loads(result.content[0].text) == result.structured_content == {"speakers": []}
        with daemon.frozen():
            assert "did not reply within 3 seconds" in await refusal(mcp, "list_speakers")


async def test_http_serves_only_callers_with_the_token(memory):
    memory.remember("The oars are in the loft.")
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    command = ["earwitness-mcp", "--http", f"127.0.0.1:{port}", "--read-only"]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "needs a token" in refused.stderr
    with serving(command, port, env=os.environ | {"EARWITNESS_MCP_TOKEN": TOKEN}):
        async with httpx2.AsyncClient(trust_env=False, timeout=120) as http:
            for headers in {}, {"Authorization": "Bearer wrong"}:
                assert (await http.post(url, headers=headers)).status_code == 401
            # A client of the older handshake, which can set no header.
            by_url = streamable_http_client(f"{url}?token={TOKEN}", http_client=http)
            async with Client(by_url, mode="legacy") as mcp:
                assert "loft" in (await call(mcp, "ask", question="Where are the oars?"))["answer"]
            http.headers["Authorization"] = f"Bearer {TOKEN}"
            async with Client(streamable_http_client(url, http_client=http)) as mcp:
                assert (await call(mcp, "search", query="oars"))["records"]
                assert "no tool forget" in await refusal(mcp, "forget", topic="oars")
