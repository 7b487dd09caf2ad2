import { type Client, durationMs, timestampFromMs } from "earwitness";
import { DEVICE } from "./household.ts";
import { count } from "./words.ts";

const RATE_HZ = 16_000;
const PIECE_FRAMES = 10 * RATE_HZ;
// The browser decodes a whole file in memory, where an hour takes over a gigabyte.
const MAX_BYTES = 100e6;

async function decode(file: File): Promise<Float32Array[]> {
  if (file.size > MAX_BYTES) {
    throw new Error("It is over 100 MB. Add it with the command “earwitness ingest”.");
  }
  const audio = await new OfflineAudioContext(1, 1, RATE_HZ)
    .decodeAudioData(await file.arrayBuffer())
    .catch(() => {
      throw new Error("It is not audio that this browser can read.");
    });
  return Array.from({ length: audio.numberOfChannels }, (_, at) => audio.getChannelData(at));
}

function mix(channels: Float32Array[], start: number, end: number): Float32Array {
  return Float32Array.from({ length: end - start }, (_, at) => {
    return channels.reduce((sum, channel) => sum + (channel[start + at] ?? 0), 0) / channels.length;
  });
}

/**
 * Has the daemon hear a file, as if it had ended when the file was last saved, and returns a sentence
 * on what came of it. The same file is never stored twice, and goes on from where it was cut off.
 */
export async function upload(
  client: Client,
  file: File,
  onProgress: (share: number) => void,
): Promise<string> {
  const channels = await decode(file);
  const frames = channels[0]?.length ?? 0;
  const lengthMs = (1000 * frames) / RATE_HZ;
  let records = 0;
  let knownMs: number | undefined;
  const stream = client.listen({
    sampleRateHz: RATE_HZ,
    streamId: `file ${file.size} ${file.lastModified} ${file.name.slice(-32)}`,
    startTime: timestampFromMs(Math.round(Math.min(Date.now(), file.lastModified) - lengthMs)),
    device: DEVICE,
    despitePause: true,
    onRecord: () => records++,
    onProgress: ({ durableOffset }) => {
      const storedMs = durableOffset ? durationMs(durableOffset) : 0;
      knownMs ??= storedMs;
      onProgress(storedMs / lengthMs);
    },
  });
  for (let at = 0; at < frames; at += PIECE_FRAMES) {
    await stream.write(mix(channels, at, Math.min(frames, at + PIECE_FRAMES)));
    if (stream.droppedSeconds > 0) {
      stream.abort();
      throw new Error("The connection was lost. Add the file again to go on with it.");
    }
  }
  const { forgottenCount } = await stream.close();
  if (records === 0 && forgottenCount > 0) return "Skipped, because it had been forgotten.";
  if (knownMs && knownMs >= Math.floor(lengthMs)) return "It had been added already.";
  return records > 0 ? `${count(records, "record")} added.` : "Nothing in it was kept.";
}
