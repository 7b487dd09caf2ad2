import { pcmClip, type v1 } from "earwitness";

export interface Microphone {
  sampleRateHz: number;
  close: () => void;
}

const REFUSALS: Record<string, string> = {
  NotAllowedError: "The browser is not allowed to use the microphone. Allow it, and try again.",
  NotFoundError: "This device has no microphone.",
  NotReadableError: "The microphone is in use by another app.",
};

/** Opens the microphone unprocessed, since noise suppression takes out sounds and alters voices. */
export async function openMicrophone(
  onSamples: (samples: Float32Array, sampleRateHz: number) => void,
  onLost: () => void,
): Promise<Microphone> {
  if (!isSecureContext) {
    throw new Error(
      "Browsers offer the microphone only over HTTPS, or on the daemon's own machine.",
    );
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({
      audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
    })
    .catch((error: Error) => {
      throw new Error(REFUSALS[error.name] ?? error.message);
    });
  const context = new AudioContext();
  let open = true;
  const close = (): void => {
    if (open) void context.close();
    open = false;
    for (const track of stream.getTracks()) track.stop();
  };
  try {
    await context.audioWorklet.addModule("capture.js");
    const capture = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
    });
    capture.port.onmessage = ({ data }) => open && onSamples(data, context.sampleRate);
    context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
    for (const track of stream.getTracks()) track.onended = onLost;
    await context.resume();
  } catch (error) {
    close();
    throw error;
  }
  return { sampleRateHz: context.sampleRate, close };
}

/** From 0 for silence to 1 for loud speech. */
export function level(samples: Float32Array): number {
  const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
  return Math.max(0, Math.min(1, (10 * Math.log10(power) + 60) / 45));
}

export function joinClip(pieces: Float32Array[], sampleRateHz: number): v1.Audio {
  const samples = new Float32Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    samples.set(piece, at);
    at += piece.length;
  }
  return pcmClip(samples, sampleRateHz);
}
