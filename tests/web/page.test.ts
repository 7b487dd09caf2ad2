// The jobs that need only a keyboard and a pointer.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import type { Locator } from "playwright-core";
import { agree, button, card, checkScreen, go, sees, visit } from "./browser.ts";
import { Daemon, eventually } from "./daemon.ts";
import { daemon, Home, heard, open, said } from "./home.ts";

test("a new daemon's screens say what to do, and its policy can be set before any record", async (t) => {
  const page = await visit(t, daemon.url);
  await sees(page, "Nothing to ask about yet");
  for (const [screen, text] of Object.entries({
    Days: "New records appear here",
    People: "No voices yet",
    Sounds: "No sounds yet",
    Status: "None has connected yet",
    Privacy: "Nothing has been kept so far",
  })) {
    await go(page, screen);
    await sees(page, text);
    assert.equal(await page.getByRole("alert").count(), 0, screen);
  }
  await button(page, "Choose what to keep").click();
  await page.getByLabel("The audio itself").selectOption("7 days");
  await page.getByLabel("How it sounded").selectOption("Not kept");
  await page.getByLabel("Keep only the people who have a name").check();
  await button(page, "Save changes").click();
  await agree(page, "Save and remove");
  await sees(page, "Saved.");
  const { policy } = (await daemon.call("AdminService/GetSpace", { space: "home" })).space;
  assert.deepEqual([policy.audio, policy.delivery], [{ period: "604800s" }, { off: true }]);
  assert.equal(policy.enrolledOnly, true);
  await checkScreen(page);
});

test("Ask marks the evidence, shows what was replaced, follows up and says why it abstains", async (t) => {
  const daysAgo = (days: number): object => ({
    captureTime: new Date(Date.now() - days * 86_400_000),
  });
  const [page] = await open(
    t,
    "ask",
    said("Ada", "The piano lesson is on Tuesday.", daysAgo(5)),
    said("Bea", "The piano lesson has moved to Friday.", daysAgo(1)),
  );
  const ask = async (question: string): Promise<Locator> => {
    await page.getByLabel("Question", { exact: true }).fill(question);
    await page.keyboard.press("Enter");
    const turn = page.getByRole("article").filter({ hasText: question });
    await turn.locator(".answer").waitFor();
    return turn;
  };
  const lesson = await ask("When is the piano lesson?");
  await sees(lesson.locator("mark"), /Friday/);
  await sees(lesson.locator("del"), /Tuesday/);
  await sees((await ask("And before that?")).locator(".answer"), /^Tuesday/);
  await sees(await ask("What is the name of our accountant?"), "No evidence");
  await checkScreen(page);
});

test("new records arrive as text, and can be corrected and made private", async (t) => {
  const [page, home] = await open(t, "days", said("Bea", "Good morning."));
  await sees(card(page, "Conversations"), "Good morning.");
  const markup = '<img src=x onerror="alert(1)"> is in the lift';
  await home.add(said("Ada", markup));
  await card(page, "Conversations").getByText(markup).click();
  const sheet = page.getByRole("dialog");
  await sheet.getByLabel("Words").fill("The present is in the loft.");
  await sheet.getByLabel("Speaker").selectOption("Someone new…");
  await sheet.getByLabel("Name").fill("Zoë");
  await sheet.getByLabel(/^Private/).check();
  await sheet.getByLabel("Ada", { exact: true }).check();
  await sees(sheet, "discretion, not security");
  await checkScreen(page);
  await button(sheet, "Save").click();
  await sees(page, "now hidden from this view");
  await card(page, "Conversations").getByText(markup).waitFor({ state: "detached" });
  assert.deepEqual(await home.lines("Bea"), ["Bea: Good morning."]);
  assert.equal((await home.lines("Ada"))[1], "Zoë: The present is in the loft.");
  await page.getByLabel("I am").selectOption("Zoë");
  await sees(card(page, "Conversations"), "The present is in the loft.");
});

test("days are those of the household's zone, on a day when the clocks change", async (t) => {
  const { space } = new Home();
  const turns = [
    said("Ada", "Saturday night.", { captureTime: "2026-03-08T04:59:00Z" }),
    said("Ada", "Sunday night.", { captureTime: "2026-03-09T03:59:00Z" }),
    said("Ada", "Monday morning.", { captureTime: "2026-03-09T04:01:00Z" }),
  ];
  await daemon.call("MemoryService/AddTurns", { space, timeZone: "America/New_York", turns });
  const page = await visit(t, `${daemon.url}#/days/2026-03-08`, {
    space,
    timezoneId: "Asia/Tokyo",
  });
  await sees(card(page, "Conversations"), "23:59");
  assert.deepEqual(await card(page, "Conversations").locator(".words").allInnerTexts(), [
    "Sunday night.",
  ]);
  assert.equal(await card(page, "Conversations").getByRole("group").count(), 1);
});

test("voices are named, merged, marked as the television and opted out", async (t) => {
  const voices = ["ada-2", "dov-4", "bea-4"].map((clip) => ({ ...heard(clip), session: clip }));
  const [page, home] = await open(t, "people", ...voices, said("Dov", "Hello there."));
  const voice = (words: RegExp) =>
    page.getByRole("region", { name: /^Unknown voice \d/ }).filter({ hasText: words });
  await voice(/lesson/)
    .getByLabel("Who is this?")
    .fill("Ada");
  await checkScreen(page);
  await button(voice(/lesson/), "Save").click();
  await sees(card(page, "Household"), "Ada");

  await voice(/boat/).getByRole("link", { name: "More choices" }).click();
  await page.getByLabel("The same person as").selectOption("Dov");
  await button(page, "Merge…").click();
  await agree(page, "Merge");
  await page.getByRole("heading", { name: "Dov" }).waitFor();
  assert.equal((await home.lines()).filter((line) => line.startsWith("Dov:")).length, 2);
  await button(page, "Opt out…").click();
  await agree(page, "Forget and opt out");
  await button(page, "Opt back in").waitFor();
  assert.deepEqual(
    (await home.lines()).filter((line) => /boat|Hello/.test(line)),
    [],
  );

  await go(page, "People");
  await voice(/buttons/)
    .getByRole("link", { name: "More choices" })
    .click();
  await page.getByLabel("This is a television or radio").click();
  await agree(page, "Mark it");
  await sees(page, /TV or radio · /);
});

test("forgetting by topic spares what is unticked, and by time and person takes the rest", async (t) => {
  const [page, home] = await open(
    t,
    "privacy",
    said("Ada", "The gate code is 4471.", { captureTime: "2026-03-01T09:00:00Z" }),
    said("Ada", "The gate code was changed by the landlord.", {
      captureTime: "2026-03-02T09:00:00Z",
    }),
    said("Bea", "I planted tulips.", { captureTime: "2026-03-03T09:00:30Z" }),
    said("Cleo", "We are out of milk.", { captureTime: "2026-03-04T09:00:00Z" }),
  );
  const forget = card(page, "Forget");
  const forgetOne = async (...left: string[]): Promise<void> => {
    await button(forget, "Forget 1 record…").click();
    await agree(page, "Forget");
    await eventually(async () => {
      assert.deepEqual(
        (await home.lines()).map((line) => line.split(" ").at(-1)),
        left,
      );
    });
  };
  await forget.getByLabel("About").fill("the gate code");
  await button(forget, "Preview").click();
  assert.equal(await forget.getByLabel(/landlord/).isChecked(), false);
  await forget.getByLabel(/4471/).check();
  await checkScreen(page);
  await forgetOne("landlord.", "tulips.", "milk.");

  await forget.getByLabel("Time", { exact: true }).check();
  await forget.getByLabel("From", { exact: true }).fill("2026-03-03T08:00");
  await forget.getByLabel("To", { exact: true }).fill("2026-03-03T09:00");
  await button(forget, "Preview").click();
  await forgetOne("landlord.", "milk.");

  await forget.getByLabel("Person", { exact: true }).check();
  await forget.getByLabel("Said by").selectOption("Cleo");
  await button(forget, "Preview").click();
  await forgetOne("landlord.");
});

test("a download is readable, holds no formula and leaves out what is private to others", async (t) => {
  const captureTime = "2026-03-01T09:00:00Z";
  const [page] = await open(
    t,
    "privacy",
    said("Ada", '=1+1, she said, "café"', { captureTime }),
    said("Bea", "The present is in the loft.", { captureTime, privacy: {} }),
  );
  const fetched = async (name: string): Promise<string> => {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      button(page, name).click(),
    ]);
    return readFileSync(await download.path(), "utf8");
  };
  assert.match(await fetched("Text"), /\n2026-03-01\n09:00:00 {2}Ada: =1\+1, she said, "café"\n$/);
  assert.deepEqual((await fetched("Spreadsheet")).split("\r\n").slice(1), [
    `"2026-03-01 09:00:00","Ada","'=1+1, she said, ""café""","","","","no"`,
    "",
  ]);
});

test("Status shows the microphones, the pack, the disk and the last backup", async (t) => {
  await daemon.call("AdminService/Backup", { directory: `${daemon.folder}/backup` });
  const [page] = await open(t, "status", said("Ada", "Hello.", { device: "hall" }));
  await sees(card(page, "Microphones").getByRole("listitem"), /Last heard today/);
  await sees(card(page, "Daemon"), /^Test$/);
  await sees(card(page, "Storage"), "1 record");
  assert.match(
    await card(page, "Storage").innerText(),
    /On disk\s+[\d.]+ [kM]B.*Last backup\s+Today.*Damage\s+None found/s,
  );
  await checkScreen(page);
});

test("Status opens on a damaged store, and says what to do", async (t) => {
  const damaged = new Daemon();
  t.after(() => damaged.stop());
  await damaged.start();
  const turns = Array.from({ length: 80 }, (_, at) => said("Ada", `Note ${at}.`));
  await damaged.call("MemoryService/AddTurns", { space: "home", turns });
  // The second start moves the records from the log to a table.
  await damaged.stop();
  await damaged.start();
  await damaged.stop();
  const folder = `${damaged.folder}/data/db`;
  const [table] = readdirSync(folder)
    .filter((name) => name.endsWith(".sst"))
    .map((name) => ({ path: `${folder}/${name}`, bytes: readFileSync(`${folder}/${name}`) }))
    .sort((a, b) => b.bytes.length - a.bytes.length);
  assert.ok(table);
  const middle = table.bytes.length >> 1;
  writeFileSync(table.path, table.bytes.fill(0x55, middle, middle + 8));
  await damaged.start();

  const page = await visit(t, damaged.url);
  await page.getByRole("img", { name: "needs attention" }).click();
  await sees(page.getByRole("alert"), /damaged.*--repair/);
  await checkScreen(page);
});
