import type { v1 } from "earwitness";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { joinClip, level, type Microphone, openMicrophone } from "../lib/microphone.ts";
import { Icon } from "./icon.tsx";

const BARS = 28;

export interface Recorder {
  recording: boolean;
  seconds: number;
  /** The latest levels, oldest first. */
  levels: number[];
  error: unknown;
  toggle: () => void;
}

interface Handlers {
  onSamples: (samples: Float32Array, sampleRateHz: number) => void;
  /** `left` is true if the screen was left. */
  onStop: (left: boolean) => void;
}

/** Runs the microphone until it is stopped, the screen is left or `maxSeconds` have passed. */
export function useRecorder(handlers: Handlers, maxSeconds = Infinity): Recorder {
  const [view, setView] = useState<{ seconds: number; levels: number[] }>();
  const [error, setError] = useState<unknown>();
  const own = useRef<{ handlers: Handlers; state?: Microphone | "opening" | "left" }>({ handlers });
  own.current.handlers = handlers;

  const stop = (left = false): void => {
    const microphone = own.current.state;
    own.current.state = left ? "left" : undefined;
    if (typeof microphone !== "object") return;
    microphone.close();
    setView(undefined);
    own.current.handlers.onStop(left);
  };
  useEffect(() => () => stop(true), []);

  const start = async (): Promise<void> => {
    let seconds = 0;
    let levels = Array<number>(BARS).fill(0);
    own.current.state = "opening";
    setError(undefined);
    const microphone = await openMicrophone(
      (samples, sampleRateHz) => {
        seconds += samples.length / sampleRateHz;
        levels = [...levels.slice(1), level(samples)];
        setView({ seconds, levels });
        own.current.handlers.onSamples(samples, sampleRateHz);
        if (seconds >= maxSeconds) stop();
      },
      () => stop(),
    );
    if (own.current.state !== "opening") return microphone.close();
    own.current.state = microphone;
    setView({ seconds, levels });
  };
  const toggle = (): void => {
    if (typeof own.current.state === "object") {
      stop();
    } else if (!own.current.state) {
      start().catch((reason) => {
        own.current.state = undefined;
        setError(reason);
      });
    }
  };
  return { recording: view !== undefined, seconds: 0, levels: [], ...view, error, toggle };
}

/** Records one clip at a time. */
export function useClipRecorder(onClip: (clip: v1.Audio) => void, maxSeconds: number): Recorder {
  const clip = useRef({ pieces: [] as Float32Array[], sampleRateHz: 0 }).current;
  return useRecorder(
    {
      onSamples: (samples, sampleRateHz) => {
        clip.pieces.push(samples);
        clip.sampleRateHz = sampleRateHz;
      },
      onStop: (left) => {
        const pieces = clip.pieces.splice(0);
        if (pieces.length > 0 && !left) onClip(joinClip(pieces, clip.sampleRateHz));
      },
    },
    maxSeconds,
  );
}

export function Meter({ recorder }: { recorder: Recorder }): JSX.Element {
  const seconds = Math.floor(recorder.seconds);
  return (
    <div class="meter">
      <span class="bars" aria-hidden="true">
        {recorder.levels.map((height, at) => (
          <span key={at} style={{ height: `${12 + 88 * height}%` }} />
        ))}
      </span>
      <span role="timer" aria-label="Time recorded">
        {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, "0")}
      </span>
    </div>
  );
}

export function RecordButton(props: {
  recorder: Recorder;
  label: string;
  disabled?: boolean;
}): JSX.Element {
  const { recording, toggle } = props.recorder;
  return (
    <div class="recorder">
      <button
        type="button"
        class={recording ? "danger" : ""}
        disabled={props.disabled && !recording}
        onClick={toggle}
      >
        <Icon name={recording ? "stop" : "microphone"} />
        {recording ? "Stop" : props.label}
      </button>
      {recording && <Meter recorder={props.recorder} />}
    </div>
  );
}
