// The TypeScript SDK with two daemons on one database.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect, createServer as createRelay, type Server } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import type * as Sdk from "earwitness";
import { BIN, Daemon, eventually, fixture, newFolder, ROOT } from "./daemon.ts";

const folder = newFolder();
const bundle = join(folder, "sdk.mjs");
execFileSync("esbuild", [
  ...[join(ROOT, "client/typescript/src/index.ts"), "--bundle", "--format=esm"],
  ...["--log-level=warning", `--outfile=${bundle}`],
]);
const sdk: typeof Sdk = await import(bundle);

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return (server.address() as AddressInfo).port;
}

/** Passes connections to a port. A reply that holds `losing` is lost, with its connection. */
async function relayTo(target: string): Promise<{ port: number; losing?: string; lost: number }> {
  const server = createRelay((near) => {
    const far = connect(Number(target), "127.0.0.1");
    for (const socket of [near, far]) {
      socket.setNoDelay().on("error", () => {});
      socket.on("close", () => (socket === near ? far.destroy() : near.end()));
    }
    near.pipe(far);
    far.on("data", (data) => {
      if (relay.losing === undefined || !data.includes(relay.losing)) return void near.write(data);
      relay.lost++;
      near.destroy();
    });
  });
  const relay: Awaited<ReturnType<typeof relayTo>> = { port: await portOf(server), lost: 0 };
  return relay;
}

const { EARWITNESS_TEST_POSTGRES: server = "", EARWITNESS_TEST_POSTGRES_BIN: tools } = process.env;
assert.ok(server, "EARWITNESS_TEST_POSTGRES is not set; deploy/run sets it");
const store = new URL(`/web_${process.pid}_${Date.now()}`, server);
execFileSync(`${tools}/psql`, ["-qc", `create database ${store.pathname.slice(1)}`, server]);
const key = ["--key-file", join(folder, "key")];
execFileSync(join(BIN, "earwitnessd"), ["--create-key", join(folder, "key")], { stdio: "ignore" });

const behind = await relayTo(store.port);
const relayed = store.href.replace(`:${store.port}/`, `:${behind.port}/`);
const [first, second] = [new Daemon(), new Daemon()];
await Promise.all([
  first.start("--store", relayed, ...key),
  second.start("--store", store.href, ...key),
]);
after(() => Promise.all([first.stop("SIGKILL"), second.stop("SIGKILL")]));
const before = await relayTo(new URL(first.url).port);

function clientOf(space: string): Sdk.Client {
  return new sdk.Client({ url: [`http://127.0.0.1:${before.port}`, second.url], space });
}

async function texts(space: string): Promise<string[]> {
  const { records } = await new sdk.Client({ url: second.url, space }).memory.listRecords({});
  return records.map((record) => record.text);
}

function firstIs(status: number): Promise<void> {
  return eventually(async () => assert.equal((await fetch(`${first.url}readyz`)).status, status));
}

test("a write whose reply is lost is stored once", async () => {
  before.losing = "oars";
  const { records } = await clientOf("lost").remember("The oars are in the loft.");
  before.losing = undefined;
  assert.equal(before.lost, 1);
  assert.equal(records[0]?.externalId, "");
  assert.deepEqual(await texts("lost"), ["The oars are in the loft."]);
});

test("calls, watches and streams leave a daemon that has lost its database", async () => {
  behind.losing = "";
  await firstIs(503);
  await clientOf("away").remember("A note.");
  assert.ok((await clientOf("away").admin.export({})[Symbol.asyncIterator]().next()).value.item);
  const clips = [sdk.opusClip(readFileSync(fixture("drill-1")))];
  assert.equal(
    (await clientOf("away").admin.teachSound({ name: "Drill", clips })).sound?.clipCount,
    1,
  );
  await clientOf("away").ingest(readFileSync(fixture("ada-1")));
  assert.match((await texts("away")).join("\n"), /^A note.\n.*canoe.*$/);
  behind.losing = undefined;
  await firstIs(200);
});

for (const signal of ["SIGSTOP", "SIGKILL"] as const) {
  test(`after ${signal}, a stream and a call move on with nothing lost or doubled`, async () => {
    const client = clientOf(signal);
    const reported: string[] = [];
    const stream = client.listen({
      sampleRateHz: 16_000,
      clientTranscribes: true,
      onRecord: ({ text }) => reported.push(text),
    });
    const say = async (text: string): Promise<void> => {
      await stream.write(new Int16Array(16_000));
      stream.transcript({ text });
    };
    await say("One.");
    await stream.endTurn();
    first.signal(signal);
    await say("Two.");
    await Promise.all([stream.endTurn(), client.remember("A note.")]);
    first.signal("SIGCONT");
    if (signal === "SIGSTOP") await firstIs(200);
    await say("Three.");
    await stream.close();
    assert.deepEqual(reported, ["One.", "Two.", "Three."]);
    assert.deepEqual((await texts(signal)).sort(), ["A note.", "One.", "Three.", "Two."]);
  });
}

test("calls and streams name their space for a proxy", async () => {
  const seen: unknown[] = [];
  const proxy = createServer((request, response) => {
    seen.push(request.headers["earwitness-space"] ?? request.headers["sec-websocket-protocol"]);
    response.writeHead(403).end();
  });
  const url = `http://127.0.0.1:${await portOf(proxy)}`;
  const client = new sdk.Client({ url, space: "é/家 (1)~" });
  await assert.rejects(client.remember("A note."));
  await assert.rejects(client.ingest(readFileSync(fixture("ada-1"))));
  const spelt = "%C3%A9%2F%E5%AE%B6%20%281%29~";
  assert.deepEqual(seen, [spelt, `earwitness.v1, space.${spelt}`]);
});
