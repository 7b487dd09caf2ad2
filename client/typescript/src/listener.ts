import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { durationFromMs, durationMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { errorFromJson } from "@connectrpc/connect/protocol-connect";
import { type Samples, sampleBytes } from "./audio.js";
import { Backlog, type Event } from "./backlog.js";
import {
  type Connection,
  isRetryable,
  RETRY_MS,
  randomId,
  sleep,
  unreachable,
} from "./connection.js";
import { spaceHeader } from "./daemons.js";
import * as v1 from "./v1.js";

type Start = Omit<
  MessageInitShape<typeof v1.ListenStartSchema>,
  "$typeName" | "$unknown" | "space" | "format" | "offset"
>;

/** Beside these, it takes the fields of `ListenStart`, such as `device` and `session`. */
export interface ListenOptions extends Partial<Start> {
  /** For PCM. Left out: the stream is Opus in Ogg or WebM, as `MediaRecorder` gives it. */
  sampleRateHz?: number;
  channels?: number;
  /** How much PCM is kept for a daemon that is away or behind. Left out: 600 s; at least 60. */
  bufferSeconds?: number;
  /** How long `close` and `endTurn` wait for a daemon that is away. Left out: 30 s. */
  patienceMs?: number;
  /** Called once for each record, when it is stored and searchable. */
  onRecord?: (record: v1.Record, kind: v1.TurnKind) => void;
  /** Called when more of the stream is stored. */
  onProgress?: (progress: v1.ListenProgress) => void;
  /** Called for each utterance's words, even where policy keeps none. */
  onTranscript?: (transcript: v1.Transcript) => void;
}

// A connection that owes a reply, and sends nothing for this long, is taken for broken.
const SILENCE_MS = 60_000;
// Just within the daemon's limit of 5 minutes.
const LONGEST_TRANSCRIPT_MS = 299_999;
// A resumed stream reports again only what lies past its durable offset, which is little.
const REMEMBERED_REPLIES = 256;

/** A `Listen` stream that sends again what a lost connection had not stored. See `Client.listen`. */
export class Listener {
  readonly #connection: Connection;
  readonly #options: ListenOptions;
  readonly #start: v1.ListenStart;
  readonly #backlog: Backlog;
  readonly #bufferSeconds: number;
  readonly #patienceMs: number;
  readonly #marks = new Map<string, string[] | undefined>();
  readonly #seen: string[] = [];
  #waiters: (() => void)[] = [];
  /** The current connection, while it takes messages. */
  #socket: WebSocket | undefined;
  #hangUp: ((error: ConnectError) => void) | undefined;
  #progress = create(v1.ListenProgressSchema);
  #transcribed: v1.Transcript["endOffset"];
  /** Whether the current connection has had a reply, and whether any has. */
  #heard = false;
  #reached = false;
  #awaySince: number | undefined;
  #droppedSeconds = 0;
  #closing = false;
  #ended = false;
  #error: ConnectError | undefined;

  constructor(connection: Connection, options: ListenOptions) {
    const { sampleRateHz, channels = 1, bufferSeconds = 600, patienceMs = 30_000 } = options;
    if (!(bufferSeconds >= 60)) {
      throw new RangeError(`bufferSeconds is ${bufferSeconds}; it must be at least 60`);
    }
    if (![sampleRateHz ?? 1, channels].every((count) => Number.isInteger(count) && count > 0)) {
      throw new RangeError("sampleRateHz and channels must be whole numbers above 0");
    }
    const { OPUS_CONTAINER, PCM_S16LE } = v1.AudioFormat_Encoding;
    this.#connection = connection;
    this.#options = options;
    this.#bufferSeconds = bufferSeconds;
    this.#patienceMs = patienceMs;
    this.#backlog = new Backlog(sampleRateHz ?? 0, channels);
    this.#start = create(v1.ListenStartSchema, {
      ...connection.defaults,
      ...options,
      streamId: options.streamId || randomId(),
      format: sampleRateHz
        ? { encoding: PCM_S16LE, sampleRateHz, channels }
        : { encoding: OPUS_CONTAINER },
    });
    void this.#run();
  }

  /** Whether the daemon is out of reach, so that audio is being kept for later. */
  get away(): boolean {
    return this.#awaySince !== undefined;
  }

  /** The audio that a full buffer dropped while the daemon was away. */
  get droppedSeconds(): number {
    return this.#droppedSeconds;
  }

  /** Queues audio, cut anywhere. It waits only for a daemon that is a whole buffer behind. */
  async write(audio: Samples): Promise<void> {
    this.#checkOpen();
    this.#backlog.addAudio(sampleBytes(audio));
    if (!this.#socket && this.away) {
      this.#droppedSeconds += this.#backlog.trim(this.#bufferSeconds);
    }
    this.#flush();
    await this.#until(() => this.away || !this.#full);
  }

  /** With `clientTranscribes`: the words of a stretch, by default the one since the last. */
  transcript(transcript: MessageInitShape<typeof v1.TranscriptSchema>): void {
    const value = { ...create(v1.TranscriptSchema, transcript) };
    // With its offsets, the daemon knows it again when it is sent again.
    value.endOffset ??= this.#backlog.offset;
    value.startOffset ??=
      this.#transcribed ??
      (value.endOffset &&
        durationFromMs(Math.max(0, durationMs(value.endOffset) - LONGEST_TRANSCRIPT_MS)));
    this.#transcribed = value.endOffset;
    this.#add({ case: "transcript", value });
  }

  /** Declares that a loudspeaker starts or stops, so that no person is credited with it. */
  playback(playing: boolean, role: v1.Role = v1.Role.ASSISTANT): void {
    this.#add({ case: "playback", value: { role, playing, offset: this.#backlog.offset } });
  }

  /** Ends the utterance, and returns the ids of the turn's records once they are searchable. */
  async endTurn({ query = false }: { query?: boolean } = {}): Promise<string[]> {
    const id = randomId();
    this.#add({ case: "endOfTurn", value: { id, query } });
    this.#marks.set(id, undefined);
    try {
      await this.#until(() => this.#marks.get(id) !== undefined || this.#outOfPatience);
      const ids = this.#marks.get(id);
      if (ids) return ids;
      throw new ConnectError("the turn is not stored yet; it stays queued", Code.DeadlineExceeded);
    } finally {
      this.#marks.delete(id);
    }
  }

  /** Waits until all is stored, and returns the last progress. */
  async close(): Promise<v1.ListenProgress> {
    this.#closing = true;
    this.#flush();
    await this.#until(() => false);
    return this.#progress;
  }

  /** Drops the connection, and with it whatever is not stored yet. */
  abort(): void {
    this.#end(new ConnectError("the stream was aborted", Code.Canceled));
  }

  get #full(): boolean {
    return this.#backlog.seconds > this.#bufferSeconds;
  }

  get #outOfPatience(): boolean {
    return this.#awaySince !== undefined && performance.now() - this.#awaySince >= this.#patienceMs;
  }

  #checkOpen(): void {
    if (this.#error) throw this.#error;
    if (this.#closing) throw new ConnectError("the stream is closed", Code.FailedPrecondition);
  }

  #add(event: Event): void {
    this.#checkOpen();
    this.#backlog.add(event);
    this.#flush();
  }

  #wake(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }

  /** Waits for `ready` or for the stream's end, and throws if the stream has failed. */
  async #until(ready: () => boolean): Promise<void> {
    while (!this.#ended && !ready()) await new Promise<void>((wake) => this.#waiters.push(wake));
    if (this.#error) throw this.#error;
  }

  #end(error?: ConnectError): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#error = error;
    if (error) this.#hangUp?.(error);
    this.#wake();
  }

  #send(requests: v1.ListenRequest[]): void {
    for (const request of requests) this.#socket?.send(toBinary(v1.ListenRequestSchema, request));
  }

  #flush(): void {
    this.#start.startTime ??= timestampFromMs(
      Math.round(Date.now() - 1000 * this.#backlog.seconds),
    );
    if (this.#socket) this.#send(this.#backlog.takeUnsent());
    if (this.#closing) {
      // An empty frame ends the input.
      this.#socket?.send(new Uint8Array());
      this.#socket = undefined;
    }
    this.#wake();
  }

  async #run(): Promise<void> {
    const { daemons } = this.#connection;
    const others = daemons.inOrder().length - 1;
    // The daemons that are left to try at once, and the connections that may yet come back.
    let untried = others;
    let abandoned = 0;
    while (!this.#ended) {
      await this.#until(() => this.#closing || !this.#backlog.empty).catch(() => {});
      if (this.#ended || this.#backlog.empty) return this.#end();
      const [url = ""] = daemons.inOrder();
      this.#heard = false;
      const error = await this.#connect(url).catch((reason) => ConnectError.from(reason));
      if (this.#heard) untried = others;
      if (error?.code === Code.Unavailable) {
        daemons.shun(url);
        abandoned = others;
        if (untried-- > 0) continue;
      }
      // A frozen daemon that wakes may open such a connection, and so take the stream.
      if (error?.code === Code.Aborted && abandoned-- > 0) continue;
      untried = others;
      // A daemon that was never reached is more likely a wrong address than an outage.
      if (!error || !isRetryable(error) || !this.#reached) return this.#end(error);
      this.#awaySince ??= performance.now();
      if (this.#closing && this.#outOfPatience) return this.#end(error);
      this.#wake();
      await sleep(RETRY_MS);
    }
  }

  /** Runs one connection, and returns why it ended, unless all is stored. */
  #connect(url: string): Promise<ConnectError | undefined> {
    const { daemons, token, defaults } = this.#connection;
    return new Promise((resolve) => {
      const socket = new WebSocket(
        `${url.replace(/^http/, "ws")}${v1.MemoryService.typeName}/Listen`,
        // A browser can set no other header on a socket.
        [
          "earwitness.v1",
          `space.${spaceHeader(defaults.space)}`,
          ...(token ? [`bearer.${token}`] : []),
        ],
      );
      socket.binaryType = "arraybuffer";
      let lastNews = performance.now();
      const watchdog = setInterval(() => {
        const owed = !this.#heard || this.#closing || this.#full || this.#marks.size > 0;
        if (!owed) lastNews = performance.now();
        else if (performance.now() - lastNews > SILENCE_MS) hangUp(unreachable(url));
      }, 1000);
      const stopGuarding = daemons.guard(url, () => hangUp(unreachable(url)));
      const hangUp = (error?: ConnectError): void => {
        stopGuarding?.();
        clearInterval(watchdog);
        socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
        socket.close();
        this.#socket = this.#hangUp = undefined;
        resolve(error);
      };
      this.#hangUp = hangUp;
      socket.onclose = socket.onerror = () => hangUp(unreachable(url));
      socket.onopen = () => {
        const { offset, markers } = this.#backlog.rewind();
        const value = { ...this.#start, offset };
        this.#socket = socket;
        this.#send([create(v1.ListenRequestSchema, { event: { case: "start", value } })]);
        this.#send(markers);
        this.#flush();
      };
      socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
        if (typeof data === "string") {
          const { error } = JSON.parse(data);
          return hangUp(error && errorFromJson(error, undefined, new ConnectError(data)));
        }
        this.#heard = this.#reached = true;
        lastNews = performance.now();
        this.#awaySince = undefined;
        try {
          this.#take(fromBinary(v1.ListenResponseSchema, new Uint8Array(data)));
        } catch (error) {
          this.#end(ConnectError.from(error));
        }
        this.#wake();
      };
    });
  }

  /** False for a reply that an earlier connection gave already. */
  #isNew(key: string): boolean {
    if (this.#seen.includes(key)) return false;
    if (this.#seen.push(key) > REMEMBERED_REPLIES) this.#seen.shift();
    return true;
  }

  #take({ event }: v1.ListenResponse): void {
    const { onProgress, onRecord, onTranscript } = this.#options;
    if (event.case === "progress") {
      this.#progress = event.value;
      const { durableOffset } = event.value;
      if (durableOffset) this.#backlog.release(durationMs(durableOffset));
      onProgress?.(event.value);
    } else if (event.case === "endOfTurn") {
      if (this.#marks.has(event.value.id)) this.#marks.set(event.value.id, event.value.recordIds);
    } else if (event.case === "stored") {
      const { record, kind } = event.value;
      if (record && this.#isNew(`${record.id} ${record.text}`)) onRecord?.(record, kind);
    } else if (event.case === "transcript") {
      if (this.#isNew(toBinary(v1.TranscriptSchema, event.value).join()))
        onTranscript?.(event.value);
    }
  }
}
