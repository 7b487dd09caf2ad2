// Hears an Opus file, then asks about it: node recording.ts URL FILE QUESTION

import { readFile } from "node:fs/promises";
import { Client } from "earwitness";

const [url = "", file = "", question = ""] = process.argv.slice(2);
const client = new Client({ url, token: process.env.EARWITNESS_TOKEN });

for (const record of await client.ingest(await readFile(file))) {
  console.log(record.speaker?.displayName ?? "Someone", "said:", record.text);
}
const answer = await client.ask(question);
console.log(answer.abstention ? "No answer:" : "Answer:", answer.text);
