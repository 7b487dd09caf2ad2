import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { type Duration, DurationSchema } from "@bufbuild/protobuf/wkt";
import * as v1 from "./v1.js";

export type Event = MessageInitShape<typeof v1.ListenRequestSchema>["event"];

interface Entry {
  request: v1.ListenRequest;
  /** In frames from the stream's start. */
  begin: number;
  end: number;
}

const CHUNK_BYTES = 32_768;

/**
 * The messages that the daemon has not yet made durable, oldest first. It does no I/O.
 * A container has no known rate, so all of it is kept, and a new connection starts from its header.
 */
export class Backlog {
  readonly #rate: number;
  readonly #frameBytes: number;
  #entries: Entry[] = [];
  /** How many of `#entries` the current connection has sent. */
  #sent = 0;
  #position = 0;
  #partialFrame = new Uint8Array();
  /** The markers that have left the backlog, and that a new connection must hear again. */
  readonly #playing = new Map<v1.Role, v1.ListenRequest>();

  /** `rate` is 0 for a container. */
  constructor(rate: number, channels: number) {
    this.#rate = rate;
    this.#frameBytes = rate ? 2 * channels : 1;
  }

  get empty(): boolean {
    return this.#entries.length === 0;
  }

  /** How much PCM is kept. */
  get seconds(): number {
    return this.#rate && (this.#position - this.#begin) / this.#rate;
  }

  /** The end of the PCM that was written. */
  get offset(): Duration | undefined {
    return this.#rate ? this.#duration(this.#position) : undefined;
  }

  get #begin(): number {
    return this.#entries[0]?.begin ?? this.#position;
  }

  #duration(frames: number): Duration {
    const rate = this.#rate || 1;
    const nanos = Math.round(((frames % rate) * 1e9) / rate);
    return create(DurationSchema, { seconds: BigInt(Math.floor(frames / rate)), nanos });
  }

  add(event: Event, frames = 0): void {
    const request = create(v1.ListenRequestSchema, { event });
    this.#entries.push({ request, begin: this.#position, end: this.#position + frames });
    this.#position += frames;
  }

  /** Takes bytes that are cut anywhere. */
  addAudio(more: Uint8Array): void {
    const bytes = new Uint8Array(this.#partialFrame.length + more.length);
    bytes.set(this.#partialFrame);
    bytes.set(more, this.#partialFrame.length);
    const whole = bytes.length - (bytes.length % this.#frameBytes);
    this.#partialFrame = bytes.slice(whole);
    const step = CHUNK_BYTES - (CHUNK_BYTES % this.#frameBytes);
    for (let at = 0; at < whole; at += step) {
      const data = bytes.subarray(at, Math.min(at + step, whole));
      this.add({ case: "audio", value: { data } }, this.#rate && data.length / this.#frameBytes);
    }
  }

  /** Starts over for a new connection: gives its offset, and the messages that follow its start. */
  rewind(): { offset: Duration; markers: v1.ListenRequest[] } {
    this.#sent = 0;
    return { offset: this.#duration(this.#begin), markers: [...this.#playing.values()] };
  }

  takeUnsent(): v1.ListenRequest[] {
    const unsent = this.#entries.slice(this.#sent);
    this.#sent = this.#entries.length;
    return unsent.map((entry) => entry.request);
  }

  /** Lets go of what was sent and lies before `durableMs`. */
  release(durableMs: number): void {
    const durable = (durableMs * this.#rate) / 1000;
    this.#retire((entry, at) => at < this.#sent && entry.begin < durable && entry.end <= durable);
  }

  /** Between connections: drops the oldest audio down to `seconds`, and returns how much went. */
  trim(seconds: number): number {
    const before = this.seconds;
    this.#retire((entry) => this.#position - entry.begin > seconds * this.#rate);
    return before - this.seconds;
  }

  #retire(goes: (entry: Entry, at: number) => boolean): void {
    const stays = this.#entries.findIndex((entry, at) => !goes(entry, at));
    const gone = this.#entries.splice(0, stays < 0 ? this.#entries.length : stays);
    this.#sent = Math.max(0, this.#sent - gone.length);
    for (const { request } of gone) {
      if (request.event.case !== "playback") continue;
      const { role, playing } = request.event.value;
      if (playing) this.#playing.set(role, request);
      else this.#playing.delete(role);
    }
  }
}
