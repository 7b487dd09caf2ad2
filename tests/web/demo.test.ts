// The screens that only read, on the household of `deploy/run demo --serve`.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { browser, button, card, checkScreen, go, sees, visit } from "./browser.ts";
import { BIN, MODELS, ROOT, serve, stop } from "./daemon.ts";

const [demo, url] = await serve(join(ROOT, "deploy/demo/play.sh"), ["--serve", BIN, ...MODELS]);
after(() => Promise.all([browser.close(), stop(demo)]));

test("each suggested question is answered", async (t) => {
  const page = await visit(t, url);
  await sees(page, "What would you like to know?");
  await checkScreen(page);
  const questions = await page.locator(".empty").getByRole("button").allInnerTexts();
  assert.equal(questions.length, 3);
  for (const question of questions) {
    await button(page, question).click();
    assert.match(await page.getByRole("article").locator(".pill").innerText(), /sure/, question);
    await button(page, "Start over").click();
  }
});

test("Days pictures the latest day, with its digest, conversations and audio", async (t) => {
  const page = await visit(t, `${url}#/days`);
  await page.getByRole("heading", { name: "Yesterday" }).waitFor();
  await card(page, "At a glance").getByLabel("Whole day").check();
  await page
    .getByRole("img", { name: /Wren: \d+ records?\..*Nothing listened from 00:00/ })
    .waitFor();
  await sees(card(page, "Digest"), /Friday/);
  await sees(card(page, "Conversations"), /pottery/);
  await checkScreen(page);
  await button(card(page, "Conversations"), "Play").first().click();
  await button(page, "Stop playing").waitFor();
  await page.getByLabel("Go to a day").fill("2020-02-29");
  await sees(page, "No microphone was on.");
});

test("Days searches and filters, and leads from a result to its day", async (t) => {
  const page = await visit(t, `${url}#/days`, { viewport: { width: 1280, height: 800 } });
  await page.getByRole("searchbox").fill("chocolates");
  await page.keyboard.press("Enter");
  await sees(card(page, "Results").locator("mark"), /chocolates/);
  assert.doesNotMatch(page.url(), /chocolates/);
  await page.getByRole("searchbox").clear();
  await button(page, "Filter").click();
  await page.getByLabel("Sounded").selectOption("Whispering");
  await sees(card(page, "Results"), "Wren");
  await checkScreen(page);
  await page.getByLabel("Speaker").selectOption("Tomas");
  await sees(page, "Nothing found");
  await page.getByLabel("Speaker").selectOption("Wren");
  await button(page, /whispering/)
    .first()
    .press("Enter");
  await page.getByRole("link", { name: "See that day" }).press("Enter");
  await card(page, "At a glance").locator(".mark.delivered").first().click();
  await sees(page.getByRole("dialog"), "Record");
});

test("People plots how someone has sounded", async (t) => {
  const page = await visit(t, `${url}#/people`);
  await sees(card(page, "Household"), "Wren");
  await checkScreen(page);
  await page.getByRole("link", { name: /Wren/ }).click();
  await page
    .getByRole("row", { name: /Whispering/ })
    .getByRole("img", { name: /^[1-9]/ })
    .waitFor();
  await checkScreen(page);
});

test("Sounds shows when each was heard", async (t) => {
  const page = await visit(t, `${url}#/sounds`);
  await sees(card(page, "Taught by you"), "Doorbell");
  await checkScreen(page);
  await card(page, "Heard").getByRole("link", { name: /Drill/ }).click();
  await sees(card(page, "Results"), /circus/);
  await go(page, "Status");
  await sees(card(page, "Microphones"), /Last heard yesterday/);
});
