// The jobs that use the microphone or files.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agree, button, card, checkScreen, go, sees, speak, wav } from "./browser.ts";
import { fixture } from "./daemon.ts";
import { heard, open, said } from "./home.ts";

test("a spoken question is answered, and asked again once its evidence is forgotten", async (t) => {
  const [page, home] = await open(t, "ask", said("Ada", "The canoe is stored behind the garage."));
  await speak(page, button(page, "Ask aloud"), "question-canoe");
  await button(page, "Stop and ask").click();
  await sees(page.locator(".answer"), /garage/);
  await button(page, /behind the garage/).click();
  await button(page, "Forget…").click();
  await agree(page, "Forget");
  await sees(page, "No evidence");
  assert.doesNotMatch(await page.locator("body").innerText(), /garage/);
  assert.deepEqual(await home.lines(), []);
});

test("a voice is enrolled from the microphone", async (t) => {
  const [page, home] = await open(t, "people");
  await button(page, "Enrol a voice").click();
  await page.getByLabel("Name").fill("Cleo");
  await speak(page, button(page, "Record"), "cleo-1", "cleo-3", "cleo-4");
  await button(page, "Stop").click();
  await checkScreen(page);
  await button(page, "Enrol").click();
  await sees(card(page, "Household"), "Cleo");
  assert.equal((await home.add(heard("cleo-5")))[0]?.speaker?.displayName, "Cleo");
});

test("a short enrolment says what to do, and offers another try", async (t) => {
  const [page] = await open(t, "people");
  await button(page, "Enrol a voice").click();
  await page.getByLabel("Name").fill("Cleo");
  await speak(page, button(page, "Record"), "cleo-1");
  await button(page, "Stop").click();
  await button(page, "Enrol").click();
  await sees(page.getByRole("alert"), "too little speech");
  await button(page, "Keep it as it is").click();
  await sees(card(page, "Household"), "Cleo");
});

test("a sound is taught from the microphone, and removed", async (t) => {
  const [page, home] = await open(t, "sounds");
  await button(page, "Teach a sound").click();
  await page.getByLabel("Name").fill("Front door");
  for (const clip of ["doorbell-1", "doorbell-2"]) {
    await speak(page, button(page, /^Record/), clip);
    await button(page, "Stop").click();
  }
  await button(page, "Teach").click();
  await sees(card(page, "Taught by you"), "From 2 recordings");
  await home.add(heard("doorbell-4"));
  await sees(card(page, "Heard"), "Front door");
  await button(page, "Remove Front door").click();
  await agree(page, "Remove");
  await card(page, "Taught by you").waitFor({ state: "detached" });
});

test("a note, a recording and files are added, even in a pause", async (t) => {
  const [page, home] = await open(t, "privacy", said("Ada", "Hello."));
  await button(page, "1 hour").click();
  await sees(page, /Paused until/);
  assert.deepEqual(await home.add(said("Ada", "This is said in the pause.")), []);

  await go(page, "Add");
  await page.getByLabel("What should Earwitness remember?").fill("The bicycle is at Gran’s.");
  await page.getByLabel("From", { exact: true }).selectOption("Ada");
  await page.getByLabel(/^Private/).check();
  await button(page, "Save note").click();
  await sees(page, "Saved as a private note.");
  assert.deepEqual(await home.lines(), ["Ada: Hello."]);
  assert.deepEqual(await home.lines("Ada"), ["Ada: Hello.", "Ada: The bicycle is at Gran’s."]);

  await speak(page, button(page, "Start recording"), "dov-2");
  await button(page, "Stop").click();
  await sees(card(page, "Record"), /upstairs/);

  const chooser = page.getByLabel("Choose recordings");
  await chooser.setInputFiles([
    { name: "notes.mp3", mimeType: "audio/mpeg", buffer: Buffer.from("This is no audio.") },
    { name: "kite.wav", mimeType: "audio/wav", buffer: await wav(page, "finn-4") },
  ]);
  await chooser.setInputFiles([fixture("ada-1"), fixture("ada-1")]);
  await sees(page, "It is not audio that this browser can read.");
  await sees(page, "It had been added already.");
  const lines = await home.lines();
  assert.deepEqual(
    [/kite/, /garage/].map((word) => lines.filter((line) => word.test(line)).length),
    [1, 1],
  );
  await checkScreen(page);

  await go(page, "Privacy");
  await button(page, "Resume").click();
  await button(page, "1 hour").waitFor();
  assert.equal((await home.add(said("Ada", "This is said after it."))).length, 1);
});
