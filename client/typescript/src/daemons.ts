// A daemon that is busy with a call or a stream is asked this often whether it is alive.
const PROBE_EVERY_MS = 2000;
const PROBE_TIMEOUT_MS = 4000;
const SHUN_MS = 30_000;
// More than any space's name, and little enough for a header.
const SPACE_HEADER_BYTES = 256;

/** The space's name as every client library spells it for a proxy: percent-encoded UTF-8. */
export function spaceHeader(space: string): string {
  const bytes = new TextEncoder().encode(space).slice(0, SPACE_HEADER_BYTES);
  return Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte);
    if (/[\w.~-]/.test(character)) return character;
    return `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  }).join("");
}

function baseUrl(given: string): string {
  if (!/^https?:\/\/./i.test(given)) {
    throw new TypeError(`url is '${given}'; it must be like http://127.0.0.1:8080`);
  }
  const url = new URL(given);
  return url.origin + url.pathname.replace(/\/?$/, "/");
}

/** The daemons of one client, and which of them have failed lately. */
export class Daemons {
  /** Each ends in a slash. */
  readonly #urls: string[];
  readonly #shunnedUntil = new Map<string, number>();

  constructor(given: string | URL | readonly (string | URL)[]) {
    const urls = [given].flat().flatMap((url) => String(url).split(/,\s*(?=https?:\/\/)/i));
    if (urls.length === 0) throw new TypeError("the list of urls is empty");
    this.#urls = urls.map(baseUrl);
  }

  /** In the order to try them: as they were given, but with those that failed lately last. */
  inOrder(): string[] {
    const now = performance.now();
    const rank = (url: string): number => Math.max(now, this.#shunnedUntil.get(url) ?? 0);
    const urls = [...this.#urls].sort((a, b) => rank(a) - rank(b));
    // A name may stand for several daemons, so it gets a second try.
    return [...urls, ...urls.filter((url) => !/^[\d.]+$|^\[/.test(new URL(url).hostname))];
  }

  shun(url: string): void {
    this.#shunnedUntil.set(url, performance.now() + SHUN_MS);
  }

  /**
   * Calls `onFrozen` if the daemon stops answering, until the function that it returns is called.
   * With no other daemon to go to, it does and returns nothing.
   */
  guard(url: string, onFrozen: () => void): (() => void) | undefined {
    if (this.#urls.length === 1) return undefined;
    let guarding = true;
    const probe = async (): Promise<void> => {
      const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
      try {
        // Any reply will do, even one that the page may not read.
        await (await fetch(`${url}healthz`, { signal, mode: "no-cors", cache: "no-store" })).text();
      } catch {
        // A daemon that is stopping refuses connections, but finishes its calls.
        if (guarding && signal.aborted) return onFrozen();
      }
      if (guarding) timer = setTimeout(probe, PROBE_EVERY_MS);
    };
    let timer = setTimeout(probe, PROBE_EVERY_MS);
    return () => {
      guarding = false;
      clearTimeout(timer);
    };
  }
}
