import { type Client, type Listener, v1 } from "earwitness";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { submit, useAction } from "../lib/hooks.ts";
import { DEVICE, useHousehold } from "../lib/household.ts";
import { upload } from "../lib/upload.ts";
import { count, explain } from "../lib/words.ts";
import { Card, Failure, Heading, Needs } from "../parts/basics.tsx";
import { Select, speakerOptions, TextArea } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { PrivacyChoice } from "../parts/privacy-choice.tsx";
import { RecordButton, useRecorder } from "../parts/recorder.tsx";
import { Quote } from "../parts/records.tsx";

function warn(event: Event): void {
  event.preventDefault();
}

function Note(): JSX.Element {
  const { client, people, viewer, changed } = useHousehold();
  const [text, setText] = useState("");
  const [speaker, setSpeaker] = useState(viewer?.id ?? "");
  const [readers, setReaders] = useState<string[]>();
  const action = useAction();
  const save = async (): Promise<void> => {
    if (readers?.length === 0 && !speaker) {
      throw new Error("Say whose note this is, or choose who may see it.");
    }
    const privacy = readers && { people: readers };
    const { addedCount } = await client.remember(text.trim(), { speaker, device: DEVICE, privacy });
    if (addedCount === 0)
      throw new Error("It was not kept, because of the settings under Privacy.");
    setText("");
    changed(privacy ? "Saved as a private note." : "Saved.");
  };
  return (
    <form class="stack" onSubmit={submit(() => action.run(save))}>
      <TextArea
        label="What should Earwitness remember?"
        placeholder="The spare key is under the blue pot."
        value={text}
        onChange={setText}
      />
      {people.length > 0 && (
        <>
          <Select
            label="From"
            value={speaker}
            onChange={setSpeaker}
            options={[["", "No one in particular"], ...speakerOptions(people)]}
          />
          <PrivacyChoice speakerId={speaker} value={readers} onChange={setReaders} />
        </>
      )}
      <Failure error={action.error} />
      <div class="row end">
        <button type="submit" class="primary" disabled={!text.trim()}>
          Save note
        </button>
      </div>
    </form>
  );
}

function Recording(): JSX.Element {
  const { client, changed } = useHousehold();
  const [records, setRecords] = useState<v1.Record[]>([]);
  const own = useRef<{ stream?: Listener; count: number }>({ count: 0 }).current;
  const finishing = useAction();
  const recorder = useRecorder({
    onSamples: (samples, sampleRateHz) => {
      own.stream ??= client.listen({
        sampleRateHz,
        device: DEVICE,
        despitePause: true,
        onRecord: (record) => {
          own.count++;
          setRecords((old) => [...old.filter(({ id }) => id !== record.id).slice(-19), record]);
        },
      });
      const stream = own.stream;
      // Stopping closes the stream, which then reports why it failed.
      stream.write(samples).catch(() => own.stream === stream && recorder.toggle());
    },
    onStop: () => {
      const stream = own.stream;
      own.stream = undefined;
      void finishing.run(async () => {
        await stream?.close();
        changed(own.count > 0 ? `${count(own.count, "record")} added.` : "Nothing was heard.");
        own.count = 0;
      });
    },
  });
  const busy = recorder.recording || finishing.busy;
  useEffect(() => {
    if (!busy) return;
    const guard = (event: Event): void => warn(event);
    addEventListener("beforeunload", guard);
    return () => removeEventListener("beforeunload", guard);
  }, [busy]);
  return (
    <>
      <RecordButton
        recorder={recorder}
        label={finishing.busy ? "Finishing…" : "Start recording"}
        disabled={finishing.busy}
      />
      {recorder.recording && own.stream?.away && (
        <p class="notice">
          Earwitness is out of reach. The recording is held here until it is back.
        </p>
      )}
      <Failure error={recorder.error ?? finishing.error} />
      <div class="stack" role="log" aria-label="What was heard">
        {records.map((record) => (
          <Quote key={record.id} record={record} withinDay />
        ))}
      </div>
    </>
  );
}

interface Job {
  file: File;
  share?: number;
  outcome?: string;
  failed?: boolean;
}

/** Hears files one after another. It outlives the screen, so that uploads go on when that is left. */
const uploads = {
  jobs: [] as Job[],
  queue: Promise.resolve(),
  onChange: (): void => {},
  add(client: Client, file: File): void {
    const job: Job = { file };
    const update = (change: Partial<Job>): void => {
      Object.assign(job, change);
      if (this.jobs.every(({ outcome }) => outcome)) removeEventListener("beforeunload", warn);
      this.onChange();
    };
    addEventListener("beforeunload", warn);
    this.jobs.push(job);
    this.onChange();
    this.queue = this.queue.then(() => {
      update({ share: 0 });
      return upload(client, file, (share) => update({ share })).then(
        (outcome) => update({ outcome }),
        (error) => update({ outcome: explain(error), failed: true }),
      );
    });
  },
};

function Files(): JSX.Element {
  const { client } = useHousehold();
  const [jobs, setJobs] = useState(uploads.jobs);
  const [over, setOver] = useState(false);
  useEffect(() => {
    uploads.onChange = () => setJobs([...uploads.jobs]);
    uploads.onChange();
  }, []);
  const add = (files: FileList | null | undefined): void => {
    for (const file of Array.from(files ?? [])) uploads.add(client, file);
  };
  return (
    <>
      <label
        class={over ? "drop over" : "drop"}
        onDragOver={(event) => {
          event.preventDefault();
          setOver(true);
        }}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => {
          event.preventDefault();
          setOver(false);
          add(event.dataTransfer?.files);
        }}
      >
        <Icon name="upload" />
        <b>Choose recordings, or drop them here</b>
        <small>MP3, M4A, WAV, FLAC, Ogg or WebM. Each is dated by when it was last saved.</small>
        <input
          type="file"
          multiple
          accept="audio/*,.opus,.webm,.m4a"
          onChange={({ currentTarget }) => {
            add(currentTarget.files);
            currentTarget.value = "";
          }}
        />
      </label>
      <ul class="divided" aria-live="polite">
        {jobs.map(({ file, share, outcome, failed }, at) => (
          <li key={at} class={failed ? "item failed" : "item"}>
            <span class="item-text">
              <b>{file.name}</b>{" "}
              <small>{outcome ?? (share === undefined ? "Waiting" : "Listening to it")}</small>
            </span>
            {outcome ? (
              <Icon name={failed ? "warning" : "check"} />
            ) : (
              <progress value={share ?? 0} aria-label={file.name} />
            )}
          </li>
        ))}
      </ul>
    </>
  );
}

export function Add(): JSX.Element {
  const { pausedUntil } = useHousehold();
  return (
    <>
      <Heading title="Add" lead="Tell Earwitness something, or let it hear a recording." />
      <Needs scope={v1.Scope.WRITE}>
        {pausedUntil > 0 && (
          <p class="notice">Listening is paused, but what you add here is kept.</p>
        )}
        <Card title="Type a note">
          <Note />
        </Card>
        <Card
          title="Record"
          lead="Listens through this device until you stop, or leave this screen."
        >
          <Recording />
        </Card>
        <Card title="Add files">
          <Files />
        </Card>
      </Needs>
    </>
  );
}
