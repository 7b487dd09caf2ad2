// Times the page's screens over a large space: deploy/run bench-web [RECORDS]

import { browser, button, card, go } from "./browser.ts";
import { Daemon } from "./daemon.ts";

const RECORDS = Number(process.argv[2] ?? 100_000);
const PER_DAY = 1000;
const DAY_MS = 86_400_000;
const BATCH = 1000;

const daemon = new Daemon();
await daemon.start();

// Copies of a few turns are restored with their embeddings, so that no model has to run for them.
const turns = ["Ada", "Bea", "Cleo", "Dov"].flatMap((speaker) =>
  ["The canoe is behind the garage", "We need more walnuts", "Choir is on Friday"].map(
    (text, at) => ({
      speaker,
      text,
      sounds: at === 0 ? ["Dog"] : [],
      delivery: at === 1 ? ["happy"] : [],
    }),
  ),
);
await daemon.call("MemoryService/AddTurns", { space: "seed", timeZone: "UTC", turns });
const exported = await fetch(`${daemon.url}earwitness.v1.AdminService/Export`, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ space: "seed" }),
});
const lines = (await exported.text())
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const seeds = lines.flatMap((item) => item.record ?? []);
const settings = lines.filter((item) => item.space || item.speaker);
await daemon.call("AdminService/Restore", { space: "home", items: settings });
const midnight = Math.floor(Date.now() / DAY_MS) * DAY_MS;
for (let first = 0; first < RECORDS; first += BATCH) {
  const items = Array.from({ length: Math.min(BATCH, RECORDS - first) }, (_, offset) => {
    const at = first + offset;
    const seed = seeds[at % seeds.length];
    const record = {
      ...seed.record,
      id: (at + 1).toString(16).padStart(16, "0"),
      session: `talk-${Math.floor(at / 20)}`,
      capture_time: new Date(midnight - ((RECORDS - at) * DAY_MS) / PER_DAY).toISOString(),
    };
    return { record: { ...seed, record } };
  });
  await daemon.call("AdminService/Restore", { space: "home", items });
}

const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
const steps: Record<string, () => Promise<unknown>> = {
  "Open the page": async () => {
    await page.goto(daemon.url);
    await button(page, "Ask").waitFor();
  },
  "A day of 1,000 records": async () => {
    await go(page, "Days");
    await card(page, "Conversations").waitFor();
  },
  Search: async () => {
    await page.getByRole("searchbox").fill("walnuts");
    await page.keyboard.press("Enter");
    await card(page, "Results").waitFor();
  },
  "A person's plot": async () => {
    await go(page, "People");
    await page.getByRole("link", { name: /Ada/ }).click();
    await page.getByRole("table").waitFor();
  },
  Sounds: async () => {
    await go(page, "Sounds");
    await card(page, "Heard").waitFor();
  },
};
console.log(`${RECORDS.toLocaleString("en")} records`);
for (const [name, step] of Object.entries(steps)) {
  const start = performance.now();
  await step();
  console.log(`${name.padEnd(24)} ${Math.round(performance.now() - start)} ms`);
}
await Promise.all([browser.close(), daemon.stop()]);
