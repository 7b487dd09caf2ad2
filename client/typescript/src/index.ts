export { durationFromMs, durationMs, timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
export { Code, ConnectError } from "@connectrpc/connect";
export { opusClip, pcmClip, type Samples } from "./audio.js";
export { Client, type ClientOptions, type WatchOptions } from "./client.js";
export { isRetryable } from "./connection.js";
export type { Listener, ListenOptions } from "./listener.js";
export * as v1 from "./v1.js";
