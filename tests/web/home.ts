// A daemon for the file that imports this, in which each test has a space of its own.

import { readFileSync } from "node:fs";
import { after, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { browser, visit } from "./browser.ts";
import { Daemon, fixture } from "./daemon.ts";

export const daemon = new Daemon();
await daemon.start();
after(() => Promise.all([browser.close(), daemon.stop()]));

interface Stored {
  text: string;
  role: string;
  speaker?: { displayName: string };
  sounds?: { label: string }[];
}

export function said(speaker: string, text: string, more: object = {}): object {
  return { speaker, text, ...more };
}

export function heard(name: string): object {
  const content = { data: readFileSync(fixture(name), "base64") };
  return { audio: { format: { encoding: "ENCODING_OPUS_CONTAINER" }, content } };
}

let spaces = 0;

export class Home {
  readonly space = `house-${++spaces}`;

  async add(...turns: object[]): Promise<Stored[]> {
    return (
      (await daemon.call("MemoryService/AddTurns", { space: this.space, turns })).records ?? []
    );
  }

  /** Each record as `speaker: text`. */
  async lines(asker = ""): Promise<string[]> {
    const { records = [] } = await daemon.call("MemoryService/ListRecords", {
      space: this.space,
      asker,
    });
    return records.map((record: Stored) => `${record.speaker?.displayName}: ${record.text}`);
  }
}

export async function open(
  t: TestContext,
  screen: string,
  ...turns: object[]
): Promise<[Page, Home]> {
  const home = new Home();
  await daemon.call("AdminService/CreateSpace", { space: { name: home.space, timeZone: "UTC" } });
  if (turns.length > 0) await home.add(...turns);
  return [await visit(t, `${daemon.url}#/${screen}`, { space: home.space }), home];
}
