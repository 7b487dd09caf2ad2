// The page behind a proxy, with tokens, and while its daemon is away.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { after, test } from "node:test";
import { browser, button, card, checkScreen, go, sees, visit } from "./browser.ts";
import { Daemon, fixture } from "./daemon.ts";

const daemon = new Daemon();
await daemon.start("--http-ingress", "127.0.0.1");
after(() => Promise.all([browser.close(), daemon.stop()]));

async function say(speaker: string, text: string): Promise<void> {
  await daemon.call("MemoryService/AddTurns", { space: "home", turns: [{ speaker, text }] });
}

test("it works under a prefix that a proxy strips, as Home Assistant's ingress does", async (t) => {
  const prefix = "/api/hassio_ingress/abc";
  const port = Number(new URL(daemon.url).port);
  const strip = (url = ""): string =>
    url.startsWith(`${prefix}/`) ? url.slice(prefix.length) : "/lost";
  const proxy = createServer((from, to) => {
    const { method, headers } = from;
    const onward = request(
      { host: "127.0.0.1", port, method, headers, path: strip(from.url) },
      (reply) => {
        pipeline(reply, to.writeHead(reply.statusCode ?? 502, reply.headers), () => {});
      },
    );
    from.pipe(onward).on("error", () => to.destroy());
  });
  proxy.on("upgrade", (from, socket) => {
    const headers = Object.entries(from.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const onward = connect(port, "127.0.0.1");
    onward.write(`GET ${strip(from.url)} HTTP/1.1\r\n${headers.join("")}\r\n`);
    pipeline(socket, onward, socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());

  const page = await visit(
    t,
    `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${prefix}/#/add`,
  );
  await page.getByLabel("Choose recordings").setInputFiles(fixture("ada-1"));
  await sees(page, "1 record added.");
  await go(page, "Days");
  await sees(card(page, "Conversations"), /garage/);
});

test("it says when the daemon is away, and catches up when it is back", async (t) => {
  await say("Ada", "The kettle is new.");
  const page = await visit(t, `${daemon.url}#/days`);
  await sees(card(page, "Conversations"), "The kettle is new.");
  await daemon.stop("SIGKILL");
  await sees(page, "Reconnecting");
  await daemon.start();
  await say("Bea", "The toaster is old.");
  await sees(card(page, "Conversations"), "The toaster is old.");
  await sees(page.getByRole("banner"), "Not listening");
});

test("a token is entered once, stays out of addresses, and limits what is on show", async (t) => {
  await say("Ada", "My diary is under the bed.");
  await say("Bea", "My boots are in the porch.");
  const create = (token: object) => daemon.call("AdminService/CreateToken", { token });
  daemon.token = (await create({ spaces: ["*"], scopes: ["SCOPE_ADMIN"] })).secret;
  const { secret, token } = await create({
    spaces: ["home"],
    scopes: ["SCOPE_READ"],
    speaker: "Bea",
  });

  const page = await visit(t, `${daemon.url}#/days`);
  const addresses: string[] = [];
  page.on("request", (sent) => addresses.push(sent.url()));
  await page.getByLabel("Token").fill("wrong “token”");
  await button(page, "Sign in").click();
  await sees(page.getByRole("alert"), "not valid");
  await checkScreen(page);
  await page.getByLabel("Token").fill(` ${secret} `);
  await button(page, "Sign in").click();
  await sees(card(page, "Conversations"), "My boots");
  await page.reload();
  await sees(card(page, "Conversations"), "My boots");
  assert.doesNotMatch(await page.locator("body").innerText(), /diary|I am/);
  for (const [screen, text] of Object.entries({
    Sounds: "No sounds yet",
    People: "Household",
    Privacy: "This needs a token with the “forget” scope.",
    Status: "Limited to",
  })) {
    await go(page, screen);
    await sees(page, text);
    assert.equal(await page.getByRole("alert").count(), 0, screen);
  }
  assert.ok(![...addresses, page.url()].some((address) => address.includes(secret)));

  await daemon.call("AdminService/RevokeToken", { id: token.id });
  await sees(page, "has expired or was revoked");
});
