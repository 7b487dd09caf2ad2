import { create } from "@bufbuild/protobuf";
import * as v1 from "./v1.js";

/** Interleaved PCM: floats from -1 to 1, 16-bit integers, or their little-endian bytes. */
export type Samples = Float32Array | Int16Array | Uint8Array;

/** Returns a copy of `samples` as 16-bit little-endian bytes. Bytes are copied as they are. */
export function sampleBytes(samples: Samples): Uint8Array {
  if (samples instanceof Uint8Array) return new Uint8Array(samples);
  if (!(samples instanceof Float32Array || samples instanceof Int16Array)) {
    throw new TypeError("audio must be a Float32Array, an Int16Array or a Uint8Array");
  }
  const scale = samples instanceof Float32Array ? 32768 : 1;
  const view = new DataView(new ArrayBuffer(2 * samples.length));
  samples.forEach((sample, at) => {
    view.setInt16(2 * at, Math.max(-32768, Math.min(32767, Math.round(sample * scale))), true);
  });
  return new Uint8Array(view.buffer);
}

/** A whole clip of PCM, to ask, enrol or teach with. */
export function pcmClip(samples: Samples, sampleRateHz: number, channels = 1): v1.Audio {
  return create(v1.AudioSchema, {
    format: { encoding: v1.AudioFormat_Encoding.PCM_S16LE, sampleRateHz, channels },
    content: { data: sampleBytes(samples) },
  });
}

/** A whole Ogg Opus or WebM Opus file, to ask, enrol or teach with. */
export function opusClip(file: Uint8Array): v1.Audio {
  return create(v1.AudioSchema, {
    format: { encoding: v1.AudioFormat_Encoding.OPUS_CONTAINER },
    content: { data: file },
  });
}
