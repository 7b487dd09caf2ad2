import { Code, ConnectError, timestampFromMs, type v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ifAny, submit, useAction } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { HOUR_MS } from "../lib/time.ts";
import { count } from "../lib/words.ts";
import { Failure } from "../parts/basics.tsx";
import { Input, Segments, Select, speakerOptions } from "../parts/fields.tsx";
import { Quote } from "../parts/records.tsx";

type Target = Partial<Omit<v1.ForgetTarget, "$typeName" | "captured">> & {
  captured?: Pick<v1.TimeRange, "startTime" | "endTime">;
};

const PAGE = 50;

function idsOf(records: v1.Record[]): string[] {
  return records.map(({ id }) => id);
}

function Preview(props: {
  target: Target;
  first: v1.ForgetResponse;
  onDone: () => void;
}): JSX.Element {
  const { target, first } = props;
  const { client, confirm, changed } = useHousehold();
  const [{ records, nextPageToken }, setListed] = useState({
    records: first.records,
    nextPageToken: first.nextPageToken,
  });
  // A topic is a search, which also finds what was not meant, so its records start unticked.
  const [spared, setSpared] = useState(target.topic ? idsOf(records) : []);
  const action = useAction();
  const ticked = idsOf(records).filter((id) => !spared.includes(id));
  const unlisted = first.recordCount - records.length;
  const all = spared.length === 0;

  const more = async (): Promise<void> => {
    const page = await client.memory.forget({ target, pageSize: PAGE, pageToken: nextPageToken });
    setListed({ records: [...records, ...page.records], nextPageToken: page.nextPageToken });
    if (!all) setSpared((old) => [...old, ...idsOf(page.records)]);
  };
  const forget = async (): Promise<void> => {
    const chosen = all ? target : { recordIds: ticked };
    const { recordCount, confirmation } = all
      ? first
      : await client.memory.forget({ target: chosen });
    const replies = all ? 0 : recordCount - ticked.length;
    const agreed = await confirm({
      title: `Forget ${count(recordCount, "record")}?`,
      detail: [
        replies > 0 &&
          `That includes ${count(replies, "reply", "replies")} by the assistant to what you ticked.`,
        all && target.speaker && "Earwitness will also stop knowing this voice.",
        "This is for everyone, and cannot be undone.",
      ]
        .filter(Boolean)
        .join(" "),
      action: "Forget",
    });
    if (!agreed) return;
    await client.memory.forget({ target: chosen, confirmation });
    props.onDone();
    changed(`${count(recordCount, "record")} forgotten.`);
  };
  const run = (job: () => Promise<void>): Promise<void> =>
    action.run(() =>
      job().catch((error) => {
        if (ConnectError.from(error).code !== Code.Aborted) throw error;
        throw new Error("The records have changed, so nothing was forgotten. Preview them again.");
      }),
    );

  return (
    <>
      <div class="spread">
        <h3 aria-live="polite">{count(first.recordCount, "record")} found</h3>
        <button type="button" class="chip" onClick={() => setSpared(all ? ticked : [])}>
          {all ? "Untick all" : "Tick all"}
        </button>
      </div>
      <ul class="records">
        {records.map((record) => (
          <li key={record.id}>
            <label class="record">
              <input
                type="checkbox"
                checked={!spared.includes(record.id)}
                onChange={({ currentTarget: { checked } }) =>
                  setSpared(
                    checked ? spared.filter((id) => id !== record.id) : [...spared, record.id],
                  )
                }
              />
              <Quote record={record} />
            </label>
          </li>
        ))}
      </ul>
      {unlisted > 0 && (
        <p class="notice">
          {nextPageToken ? "Not listed yet" : "Private to others, and so not listed"}:{" "}
          {count(unlisted, "record")}.{" "}
          {all ? "These go too." : "These stay, as only ticked records go."}
        </p>
      )}
      <Failure error={action.error} />
      <div class="row end">
        {nextPageToken && (
          <button type="button" onClick={() => run(more)}>
            Show more
          </button>
        )}
        <button
          type="button"
          class="danger"
          disabled={!all && ticked.length === 0}
          onClick={() => run(forget)}
        >
          Forget {count(all ? first.recordCount : ticked.length, "record")}…
        </button>
      </div>
    </>
  );
}

/** Forgets by topic, person or time, after a preview in which records can be spared. */
export function Forget(): JSX.Element {
  const { client, calendar, speakers } = useHousehold();
  const minute = (time: number): string => calendar.wall(time).slice(0, 16);
  const [form, setForm] = useState(() => ({
    by: "topic",
    topic: "",
    speaker: "",
    from: minute(Date.now() - HOUR_MS),
    to: minute(Date.now()),
  }));
  const [preview, setPreview] = useState<{
    form: unknown;
    target: Target;
    first?: v1.ForgetResponse;
  }>();
  const action = useAction();
  const field = (
    name: keyof typeof form,
  ): { value: string; onChange: (value: string) => void } => ({
    value: form[name],
    onChange: (value) => setForm({ ...form, [name]: value }),
  });

  const chosen = (): Target => {
    if (form.by === "topic") {
      if (!form.topic.trim()) throw new Error("Give a topic.");
      return { topic: form.topic.trim() };
    }
    if (form.by === "person") {
      if (!form.speaker) throw new Error("Choose a person.");
      return { speaker: form.speaker };
    }
    const start = calendar.instant(`${form.from}:00`);
    // The last minute counts whole. A range that ran on past now would also refuse what is said next.
    const end = Math.min(Date.now(), calendar.instant(`${form.to}:00`) + 60_000);
    if (end <= start) throw new Error("The start must be in the past, and before the end.");
    return { captured: { startTime: timestampFromMs(start), endTime: timestampFromMs(end) } };
  };
  const look = async (): Promise<void> => {
    setPreview(undefined);
    const target = chosen();
    setPreview({
      form,
      target,
      first: await ifAny(client.memory.forget({ target, pageSize: PAGE })),
    });
  };

  return (
    <>
      <Segments
        label="Forget by"
        {...field("by")}
        options={[
          ["topic", "Topic"],
          ["person", "Person"],
          ["time", "Time"],
        ]}
      />
      <form class="inline-form" onSubmit={submit(() => action.run(look))}>
        {form.by === "topic" && (
          <Input label="About" placeholder="The gate code" {...field("topic")} />
        )}
        {form.by === "person" && (
          <Select
            label="Said by"
            {...field("speaker")}
            options={[["", "Choose…"], ...speakerOptions(speakers)]}
          />
        )}
        {form.by === "time" && <Input label="From" type="datetime-local" {...field("from")} />}
        {form.by === "time" && <Input label="To" type="datetime-local" {...field("to")} />}
        <button type="submit">{action.busy ? "Looking…" : "Preview"}</button>
      </form>
      <Failure error={action.error} />
      {preview?.form === form &&
        (preview.first?.recordCount ? (
          <Preview
            target={preview.target}
            first={preview.first}
            onDone={() => setPreview(undefined)}
          />
        ) : (
          <p class="quiet" role="status">
            No record matches that.
          </p>
        ))}
    </>
  );
}
