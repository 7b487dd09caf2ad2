// Streams an Opus file to the daemon, then asks a question: node example.js FILE QUESTION
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const { MemoryService } = grpc.loadPackageDefinition(
  loader.loadSync("earwitness/v1/memory.proto", {
    includeDirs: [path.join(__dirname, "../../proto")],
    enums: String,
  }),
).earwitness.v1;

async function main(file, question) {
  const { EARWITNESS_SERVER, EARWITNESS_SPACE: space = "home", EARWITNESS_TOKEN } = process.env;
  const address = EARWITNESS_SERVER ?? "127.0.0.1:7373";
  const memory = new MemoryService(address, grpc.credentials.createInsecure());
  const metadata = new grpc.Metadata();
  if (EARWITNESS_TOKEN) metadata.set("authorization", `Bearer ${EARWITNESS_TOKEN}`);

  const audio = fs.readFileSync(file);
  const stream = memory.listen(metadata);
  stream.write({ start: { space, format: { encoding: "ENCODING_OPUS_CONTAINER" } } });
  for (let at = 0; at < audio.length; at += 32768) {
    stream.write({ audio: { data: audio.subarray(at, at + 32768) } });
  }
  stream.end();
  for await (const { stored } of stream) {
    if (stored?.record.text) console.log("heard:", stored.record.text);
  }

  const answer = await promisify(memory.ask).call(memory, { space, text: question }, metadata);
  console.log(answer.abstention ? "abstained:" : "answer:", answer.text);
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
