import type { DescMessage, MessageInitShape } from "@bufbuild/protobuf";
import {
  type CallOptions,
  Code,
  ConnectError,
  createClient,
  type Client as Service,
} from "@connectrpc/connect";
import {
  type Connection,
  createTransport,
  isRetryable,
  RETRY_MS,
  sleep,
  unreachable,
} from "./connection.js";
import { Daemons } from "./daemons.js";
import { Listener, type ListenOptions } from "./listener.js";
import * as v1 from "./v1.js";

/** Any of a message's fields. */
type Fields<Schema extends DescMessage> = Extract<
  MessageInitShape<Schema>,
  { $typeName?: undefined }
>;

export interface ClientOptions {
  /**
   * The daemon's `--http-listen` address, such as `http://127.0.0.1:8080`, with any path prefix.
   * Given several, as a list or with commas, a call that one cannot serve goes to the next.
   */
  url: string | URL | readonly (string | URL)[];
  /** Left out: `home`. Given but empty or undefined, as a missing user id would be: an error. */
  space?: string;
  token?: string;
  /** Who "I" is, and whose private records count. */
  asker?: string;
  /** For a space that a write creates. Left out: this machine's. */
  timeZone?: string;
  /** The deadline of each call that is no stream. Left out: 30 s. */
  timeoutMs?: number;
}

export interface WatchOptions {
  /** Ends the watch, with no error. */
  signal?: AbortSignal;
  /** Called each time that the daemon cannot be reached. The watch goes on trying. */
  onAway?: (error: ConnectError) => void;
}

// The daemon sends a message at least every 5 s.
const WATCH_SILENCE_MS = 15_000;

/** A client for one space. Every failure of a call is a `ConnectError`. */
export class Client {
  /** Every call of each service, with `space`, `asker` and `timeZone` filled in. */
  readonly memory: Omit<Service<typeof v1.MemoryService>, "listen">;
  readonly speakers: Service<typeof v1.SpeakersService>;
  readonly admin: Service<typeof v1.AdminService>;
  readonly space: string;
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    const space = "space" in options ? options.space : "home";
    if (!space) throw new TypeError("space is empty; name one, or leave it out for `home`");
    const daemons = new Daemons(options.url);
    const token = options.token?.trim() ?? "";
    if (!/^[\w.~+-]*$/.test(token)) throw new TypeError("token holds characters that no token has");
    const timeZone = options.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
    this.space = space;
    this.#connection = {
      daemons,
      token,
      timeoutMs: options.timeoutMs ?? 30_000,
      defaults: { space, asker: options.asker ?? "", timeZone },
    };
    const transport = createTransport(this.#connection);
    this.memory = createClient(v1.MemoryService, transport);
    this.speakers = createClient(v1.SpeakersService, transport);
    this.admin = createClient(v1.AdminService, transport);
  }

  /** Asks in words or aloud. Give the reply before as `follows` to allow a follow-up. */
  ask(
    question: string | v1.Audio,
    request: Omit<Fields<typeof v1.AskRequestSchema>, "question"> = {},
    options?: CallOptions,
  ): Promise<v1.AskResponse> {
    return this.memory.ask(
      {
        ...request,
        question:
          typeof question === "string"
            ? { case: "text", value: question }
            : { case: "audio", value: question },
      },
      options,
    );
  }

  /** Stores a typed note, even while listening is paused. */
  remember(
    text: string,
    turn: Omit<Fields<typeof v1.TurnSchema>, "text"> = {},
    options?: CallOptions,
  ): Promise<v1.AddTurnsResponse> {
    return this.memory.addTurns({ turns: [{ ...turn, text }], despitePause: true }, options);
  }

  /** Yields every record that matches, from page to page. */
  async *records(
    request: Omit<Fields<typeof v1.ListRecordsRequestSchema>, "pageToken"> = {},
    options?: CallOptions,
  ): AsyncGenerator<v1.Record> {
    let pageToken = "";
    do {
      const page = await this.memory.listRecords(
        { pageSize: 1000, ...request, pageToken },
        options,
      );
      yield* page.records;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  /** Yields the messages of `Watch`. After a lost connection it resumes from the last cursor. */
  async *watch(
    request: Fields<typeof v1.WatchRequestSchema> = {},
    { signal, onAway }: WatchOptions = {},
  ): AsyncGenerator<v1.WatchResponse> {
    let cursor = request.cursor ?? "";
    while (!signal?.aborted) {
      const call = new AbortController();
      const abort = (): void => call.abort();
      let watchdog = setTimeout(abort, WATCH_SILENCE_MS);
      signal?.addEventListener("abort", abort);
      let failure = unreachable(this.#connection.daemons.inOrder()[0] ?? "");
      try {
        for await (const message of this.memory.watch({ ...request, cursor }, call)) {
          clearTimeout(watchdog);
          cursor = message.cursor;
          yield message;
          watchdog = setTimeout(abort, WATCH_SILENCE_MS);
        }
      } catch (reason) {
        const error = ConnectError.from(reason);
        // A reply that is cut off has no status of its own.
        if (isRetryable(error)) failure = error;
        else if (error.code !== Code.Unknown && error.code !== Code.Canceled) throw error;
      } finally {
        clearTimeout(watchdog);
        signal?.removeEventListener("abort", abort);
        abort();
      }
      if (signal?.aborted) return;
      onAway?.(failure);
      await sleep(2 * RETRY_MS);
    }
  }

  /** Opens a stream of audio that outlives its connections. */
  listen(options: ListenOptions = {}): Listener {
    return new Listener(this.#connection, options);
  }

  /** Hears a whole Ogg Opus or WebM Opus file, and returns its records. */
  async ingest(
    file: Uint8Array,
    options: Omit<ListenOptions, "sampleRateHz" | "channels" | "onRecord"> = {},
  ): Promise<v1.Record[]> {
    if (file.length === 0) throw new ConnectError("the file is empty", Code.InvalidArgument);
    const records: v1.Record[] = [];
    const stream = this.listen({ ...options, onRecord: (record) => records.push(record) });
    await stream.write(file);
    await stream.close();
    return records;
  }
}
