// Chromium, with a file for a microphone, and the checks that every visit must pass.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import axe from "axe-core";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { fixture, newFolder } from "./daemon.ts";

const RATE_HZ = 48_000;
// Chromium reads it anew each time that the microphone is opened.
const microphone = join(newFolder(), "microphone.wav");

export const browser = await chromium.launch({
  executablePath: process.env.EARWITNESS_CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
    `--use-file-for-fake-audio-capture=${microphone}%noloop`,
  ],
});

/** Opens the page on a phone. The test fails on a script error, or anything that the CSP blocks. */
export async function visit(
  t: TestContext,
  url: string,
  options: BrowserContextOptions & { space?: string } = {},
): Promise<Page> {
  const { origin, pathname } = new URL(url);
  const localStorage = [{ name: `earwitness ${pathname} space`, value: options.space ?? "" }];
  const context = await browser.newContext({
    viewport: { width: 360, height: 740 },
    locale: "en-GB",
    reducedMotion: "reduce",
    storageState: { cookies: [], origins: [{ origin, localStorage }] },
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`fetched ${request.url()}`);
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Checks what is on show: by axe in both themes, and for hexadecimal ids and sideways scrolling. */
export async function checkScreen(page: Page): Promise<void> {
  await page.locator(".waiting").first().waitFor({ state: "detached" });
  if (!(await page.evaluate("window.axe !== undefined"))) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const options = {
      preload: false,
      ...(colorScheme === "dark" && { runOnly: "color-contrast" }),
    };
    const violations = await page.evaluate<axe.Result[]>(
      `axe.run(${JSON.stringify(options)}).then((results) => results.violations)`,
    );
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(found, [], `in the ${colorScheme} theme`);
  }
  assert.doesNotMatch(await page.locator("body").innerText(), /[0-9a-f]{16}/);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function card(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function sees(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).first().waitFor();
}

export async function go(page: Page, screen: string): Promise<void> {
  await page.getByRole("navigation", { name: "Screens" }).getByText(screen).click();
}

/** Agrees to the question in the topmost dialog. */
export function agree(page: Page, action: string): Promise<void> {
  return button(page.getByRole("dialog"), action).click();
}

/** Decodes fixtures, one after the other, into a WAV file. */
export async function wav(page: Page, ...names: string[]): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (const name of names) {
    const encoded = await page.evaluate(
      async ([file, rate]) => {
        const bytes = Uint8Array.from(atob(file), (letter) => letter.charCodeAt(0));
        const audio = await new OfflineAudioContext(1, 1, rate).decodeAudioData(bytes.buffer);
        const samples = Int16Array.from(audio.getChannelData(0), (sample) => 30_000 * sample);
        return btoa(
          Array.from(new Uint8Array(samples.buffer), (b) => String.fromCharCode(b)).join(""),
        );
      },
      [readFileSync(fixture(name), "base64"), RATE_HZ] as const,
    );
    pieces.push(Buffer.alloc(RATE_HZ / 2), Buffer.from(encoded, "base64"));
  }
  const data = Buffer.concat(pieces);
  // Mono 16-bit PCM: the sizes and rates go in the gaps.
  const header = Buffer.from("RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data....");
  header.writeUInt32LE(36 + data.length, 4);
  header.writeUInt32LE(RATE_HZ, 24);
  header.writeUInt32LE(2 * RATE_HZ, 28);
  header.writeUInt32LE(data.length, 40);
  return Buffer.concat([header, data]);
}

/** Presses `start`, and plays fixtures into the microphone until the page has recorded them all. */
export async function speak(page: Page, start: Locator, ...names: string[]): Promise<void> {
  const file = await wav(page, ...names);
  writeFileSync(microphone, file);
  await start.click();
  await page.waitForFunction(
    (seconds) => Number(document.querySelector("[role=timer]")?.textContent?.slice(2)) >= seconds,
    Math.ceil(file.length / 2 / RATE_HZ),
    { polling: 200 },
  );
}
