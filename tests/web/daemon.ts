// Real daemons for the tests, and a plain client with which to fill and check them.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

export const ROOT = join(import.meta.dirname, "../..");
export const BIN = join(ROOT, "build/bin");
export const MODELS = ["--models-dir", join(ROOT, "build/test-models")];

const scratch = mkdtempSync(join(tmpdir(), "earwitness-web-"));
const children: ChildProcess[] = [];
process.on("exit", () => {
  for (const child of children) child.kill();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

process.on("SIGTERM", () => process.exit(1));

export function newFolder(): string {
  return mkdtempSync(join(scratch, "t"));
}

export function fixture(name: string): string {
  return join(ROOT, "tests/fixtures", `${name}.opus`);
}

/** Starts a program, and waits for it to print the address of its page. */
export function serve(program: string, flags: string[]): Promise<[ChildProcess, string]> {
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith("EARWITNESS"));
  const child = spawn(program, flags, { env: Object.fromEntries(own) });
  children.push(child);
  return new Promise((resolve, reject) => {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (data) => {
        output += data;
        const url = /http:\/\/127\.0\.0\.1:\d+\//.exec(output)?.[0];
        if (url) resolve([child, url]);
      });
    }
    child.on("error", reject).on("exit", () => reject(new Error(`${program} ended:\n${output}`)));
  });
}

export async function stop(child: ChildProcess, signal?: NodeJS.Signals): Promise<void> {
  if (child.kill(signal)) await once(child, "exit");
}

/** Waits until `check` stops throwing. */
export async function eventually<T>(check: () => Promise<T> | T): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await check();
    } catch (error) {
      if (tries === 300) throw error;
      await setTimeout(100);
    }
  }
}

export class Daemon {
  url = "";
  token = "";
  readonly folder = newFolder();
  #child: ChildProcess | undefined;

  /** Starts it, or starts it again on the same port and store. */
  async start(...flags: string[]): Promise<void> {
    [this.#child, this.url] = await serve(join(BIN, "earwitnessd"), [
      ...["--data-dir", join(this.folder, "data"), "--listen", `unix:${this.folder}/socket`],
      ...["--http-listen", `127.0.0.1:${this.url ? new URL(this.url).port : 0}`],
      ...MODELS,
      ...flags,
    ]);
    await eventually(() => this.call("AdminService/GetStatus", {}));
  }

  signal(signal: NodeJS.Signals): void {
    this.#child?.kill(signal);
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    if (this.#child) await stop(this.#child, signal);
  }

  // biome-ignore lint/suspicious/noExplicitAny: the tests read the JSON as any client could.
  async call(method: string, request: object): Promise<any> {
    const response = await fetch(`${this.url}earwitness.v1.${method}`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        ...(this.token && { authorization: `Bearer ${this.token}` }),
      },
      body: JSON.stringify(request),
    });
    if (!response.ok) throw new Error(`${method}: ${await response.text()}`);
    return response.json();
  }
}
