// The TypeScript SDK, as it is once packed and installed outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, test } from "node:test";
import type * as Sdk from "earwitness";
import { Daemon, eventually, fixture, newFolder, ROOT } from "./daemon.ts";

const source = join(ROOT, "client/typescript");
const project = newFolder();

function run(...[program, ...words]: [string, ...string[]]): string {
  return execFileSync(program, words, { cwd: project, encoding: "utf8" });
}

run("npm", "pack", "--silent", source);
const [packed] = readdirSync(project);
writeFileSync(join(project, "package.json"), '{"type": "module"}');
run("npm", "install", "--silent", "--prefer-offline", "--no-audit", "--no-fund", `./${packed}`);
const sdk: typeof Sdk = await import(createRequire(`${project}/`).resolve("earwitness"));

const daemon = new Daemon();
await daemon.start();
after(() => daemon.stop());

function clientOf(space: string): Sdk.Client {
  return new sdk.Client({ url: daemon.url, space });
}

/** A fixture as 16-bit samples at 16 kHz. */
function samples(name: string): Buffer {
  const script =
    "import sys, soundfile as s; sys.stdout.buffer.write(s.read(sys.argv[1], dtype='int16')[0])";
  return execFileSync(join(ROOT, "deploy/run"), ["python", "-c", script, fixture(name)]);
}

async function texts(client: Sdk.Client): Promise<string[]> {
  const found = [];
  for await (const record of client.records({ pageSize: 2 })) found.push(record.text);
  return found;
}

test("the guide's examples pass the type checker, and run", () => {
  const guide = readFileSync(join(source, "README.md"), "utf8");
  const [first = "", second = ""] = [...guide.matchAll(/```ts\n(.*?)```/gs)].map(
    (block) => block[1],
  );
  assert.ok(readFileSync(join(source, "examples/recording.ts"), "utf8").endsWith(first));
  writeFileSync(join(project, "recording.ts"), first);
  writeFileSync(join(project, "notes.ts"), second.replace("http://127.0.0.1:8080", daemon.url));
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
  run("tsc", "--noEmit", "--strict", "--module", "nodenext", ...types, "recording.ts", "notes.ts");
  assert.match(
    run("node", "recording.ts", daemon.url, fixture("ada-1"), "Where is the canoe stored?"),
    /said: .*garage.*\nAnswer: .*garage/,
  );
  assert.match(run("node", "notes.ts"), /loft.*\n.*Dov.*\nforgot 1\n$/);
});

test("a missing space or a wrong address is an error that names the cause", async () => {
  assert.throws(() => new sdk.Client({ url: daemon.url, space: undefined }), /space is empty/);
  assert.throws(() => new sdk.Client({ url: "localhost:8080" }), /must be like http/);
  await assert.rejects(clientOf("home").memory.listRecords({ space: "" }), /space/);
  await assert.rejects(clientOf("nobody").admin.getSpace({}), { code: sdk.Code.NotFound });
  await assert.rejects(
    clientOf("junk").ingest(Buffer.from("This is no audio at all.")),
    (error) => {
      return (
        sdk.ConnectError.from(error).code === sdk.Code.InvalidArgument && !sdk.isRetryable(error)
      );
    },
  );
});

test("a client's own transcript is stored by the end of its turn", async () => {
  const client = clientOf("transcripts");
  const stream = client.listen({ sampleRateHz: 16_000, clientTranscribes: true });
  await stream.write(new Float32Array(16_000));
  stream.transcript({ text: "The rake is in the shed.", speaker: "Emil" });
  const [id] = await stream.endTurn();
  assert.equal((await client.memory.getRecord({ id })).record?.speaker?.name, "Emil");
  await stream.close();
  await assert.rejects(stream.write(new Int16Array(1)), /closed/);
});

test("an export streams to its end", async () => {
  const client = clientOf("auth0|64f1");
  await client.remember("The rake is in the shed.");
  const kinds = [];
  for await (const { item } of client.admin.export({})) kinds.push(item?.item.case);
  assert.deepEqual(kinds, ["space", "record", "end"]);
});

test("streams and watches outlive a killed daemon, and lose and repeat nothing", async () => {
  const [pcmClient, opusClient] = [clientOf("pcm"), clientOf("opus")];
  const leave = new AbortController();
  const watched: string[] = [];
  let cursor = "";
  const watching = (async () => {
    for await (const message of pcmClient.watch({}, leave)) {
      cursor = message.cursor;
      watched.push(...message.records.map((record) => record.text));
    }
  })();
  await eventually(() => assert.ok(cursor));

  const reported: string[] = [];
  const pcm = pcmClient.listen({
    sampleRateHz: 16_000,
    onRecord: ({ text }) => reported.push(text),
  });
  const opus = opusClient.listen();
  const file = readFileSync(fixture("dov-2"));
  const [canoe, trombone] = [samples("ada-1"), samples("ada-2")];
  await opus.write(file.subarray(0, file.length >> 1));
  await pcm.write(canoe);
  await pcm.endTurn();
  await pcm.write(trombone.subarray(0, 40_001));

  await daemon.stop("SIGKILL");
  await eventually(() => assert.ok(pcm.away && opus.away));
  await assert.rejects(pcmClient.ask("Anyone there?"), (error) => sdk.isRetryable(error));
  await assert.rejects(clientOf("late").ingest(file), /cannot reach earwitnessd/);
  await pcm.write(trombone.subarray(40_001));
  await opus.write(file.subarray(file.length >> 1));
  await daemon.start();
  await Promise.all([pcm.close(), opus.close()]);

  const stored = await texts(pcmClient);
  assert.match(stored.join("\n"), /^The .*garage.*\nMy .*afternoon\W*$/);
  assert.match((await texts(opusClient)).join("\n"), /^The .*too short.*window\W*$/);
  assert.deepEqual(reported, stored);
  await eventually(() => assert.deepEqual(watched, stored));
  leave.abort();
  await watching;
});
