import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { submit, useAction } from "../lib/hooks.ts";
import { Failure, IconButton, Sheet } from "./basics.tsx";
import { Input } from "./fields.tsx";
import { Icon } from "./icon.tsx";
import { RecordButton, useClipRecorder } from "./recorder.tsx";

// With the longest clips, this stays under the limit of one message.
const MAX_CLIPS = 5;

function seconds({ content, format }: v1.Audio): number {
  return Math.round((content?.data.length ?? 0) / 2 / (format?.sampleRateHz ?? 1));
}

/** What was wrong with clips that have been learnt, and what to do about it. */
function Faults({ quality }: { quality: v1.SampleQuality }): JSX.Element {
  const poor = quality.grade === v1.SampleQuality_Grade.POOR;
  return (
    <div class={poor ? "notice bad" : "notice"} role="alert">
      <Icon name="warning" />
      <p>
        <b>It was learnt, but the recording was {poor ? "poor" : "only fair"}.</b>{" "}
        {quality.problems.map((problem) => problem.advice).join(" ")}
      </p>
    </div>
  );
}

/**
 * Takes a name and a few clips from the microphone, to learn a voice or a sound from. It stays open
 * for another try if they were not good.
 */
export function Lesson(props: {
  title: string;
  help: string;
  script?: string;
  /** Given, it is not asked for. */
  name?: string;
  action: string;
  maxSeconds: number;
  learn: (name: string, clips: v1.Audio[]) => Promise<v1.SampleQuality | undefined>;
  onClose: () => void;
}): JSX.Element {
  const [name, setName] = useState(props.name ?? "");
  const [clips, setClips] = useState<v1.Audio[]>([]);
  const [faulty, setFaulty] = useState<v1.SampleQuality>();
  const recorder = useClipRecorder((clip) => setClips((old) => [...old, clip]), props.maxSeconds);
  const action = useAction();
  const learn = async (): Promise<void> => {
    const quality = await props.learn(name.trim(), clips);
    if (!quality?.problems.length) return props.onClose();
    setFaulty(quality);
    setClips([]);
  };
  return (
    <Sheet
      title={props.name ? `${props.title}: ${props.name}` : props.title}
      onClose={props.onClose}
    >
      <form class="stack" onSubmit={submit(() => action.run(learn))}>
        {!props.name && <Input label="Name" value={name} onChange={setName} />}
        <p class="quiet">{props.help} The recordings themselves are not kept.</p>
        {props.script && <p class="inset words">{props.script}</p>}
        {faulty && <Faults quality={faulty} />}
        {clips.length > 0 && (
          <ul class="divided">
            {clips.map((clip, at) => (
              <li key={at} class="item slim">
                <Icon name="check" />
                <span class="item-text">
                  Recording {at + 1}, {seconds(clip)} s
                </span>
                <IconButton
                  icon="close"
                  label={`Remove recording ${at + 1}`}
                  onClick={() => setClips(clips.filter((other) => other !== clip))}
                />
              </li>
            ))}
          </ul>
        )}
        <RecordButton
          recorder={recorder}
          label={clips.length > 0 ? "Record another" : "Record"}
          disabled={clips.length >= MAX_CLIPS}
        />
        <Failure error={recorder.error ?? action.error} />
        <button type="submit" class="primary" disabled={clips.length === 0 || recorder.recording}>
          {action.busy ? "Learning…" : props.action}
        </button>
        {faulty && (
          <button type="button" onClick={props.onClose}>
            Keep it as it is
          </button>
        )}
      </form>
    </Sheet>
  );
}
