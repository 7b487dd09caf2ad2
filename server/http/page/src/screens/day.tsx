import type { v1 } from "earwitness";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { ifAny, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { addDays, type Day, ms } from "../lib/time.ts";
import { count, isSound, list, placeholder, speakerOf } from "../lib/words.ts";
import { Card, Empty, Loaded } from "../parts/basics.tsx";
import { DayPicture } from "../parts/day-picture.tsx";
import { Icon } from "../parts/icon.tsx";
import { Records } from "../parts/records.tsx";

// Several times what a talkative house gives in a day. Only an import comes near it.
const MAX_RECORDS = 10_000;
const CONVERSATIONS_AT_A_TIME = 30;
const RECORDS_AT_A_TIME = 100;

/** `expected` holds its place while it loads, so that what lies below does not jump. */
function Digest({ day, expected }: { day: Day; expected: boolean }): JSX.Element | null {
  const { client, calendar, revision, pulse, arrivals } = useHousehold();
  const digest = useLoad(
    async (call) =>
      (await ifAny(client.memory.digest({ period: calendar.range(day), limit: 4 }, call))) ?? null,
    [day],
    // A digest runs models, so it follows new records at a slower pace.
    [revision, arrivals.length > 0 && Math.floor(pulse / 10)],
  );
  const empty = !digest.value?.said.length && !digest.value?.planned.length;
  if (empty && !expected && !digest.error) return null;
  return (
    <Card title="Digest">
      <Loaded from={digest}>
        {(reply) => (
          <>
            {empty && <p class="quiet">Nothing stood out.</p>}
            {!!reply?.planned.length && <h3>Planned for this day</h3>}
            {!!reply?.planned.length && <Records records={reply.planned} />}
            {!!reply?.said.length && <h3>Worth remembering</h3>}
            {!!reply?.said.length && <Records records={reply.said} withinDay />}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Conversation(props: { records: v1.Record[]; latest: boolean }): JSX.Element {
  const { records } = props;
  const { calendar } = useHousehold();
  const [open, setOpen] = useState(props.latest);
  const [shown, setShown] = useState(RECORDS_AT_A_TIME);
  const speech = records.filter((record) => !isSound(record));
  const names = [...new Set(speech.length > 0 ? speech.map(speakerOf) : records.map(placeholder))];
  const clocks = [records[0], records.at(-1)].map((end) => calendar.clock(ms(end?.captureTime)));
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="summary-text">
          <b>{list(names.length > 4 ? [...names.slice(0, 3), "others"] : names)}</b>
          <small>
            {[[...new Set(clocks)].join(" – "), count(records.length, "record"), records[0]?.device]
              .filter(Boolean)
              .join(" · ")}
          </small>
          {!open && speech[0]?.text && <span class="opening">{speech[0].text}</span>}
        </span>
        <Icon name="right" />
      </summary>
      {open && records.length > shown && (
        <button type="button" onClick={() => setShown(shown + RECORDS_AT_A_TIME)}>
          Show earlier records
        </button>
      )}
      {open && <Records records={records.slice(-shown)} withinDay />}
    </details>
  );
}

function Conversations({ records }: { records: v1.Record[] }): JSX.Element {
  const [shown, setShown] = useState(CONVERSATIONS_AT_A_TIME);
  const sessions = new Map<string, v1.Record[]>();
  for (const record of records) {
    const session = sessions.get(record.session) ?? [];
    session.push(record);
    // Set anew, so that the conversation that was heard last comes last.
    sessions.delete(record.session);
    sessions.set(record.session, session);
  }
  return (
    <Card title="Conversations" aside={<small>Latest first</small>}>
      <div class="divided">
        {[...sessions]
          .reverse()
          .slice(0, shown)
          .map(([id, session], at) => (
            <Conversation key={id} records={session} latest={at === 0} />
          ))}
      </div>
      {sessions.size > shown && (
        <button type="button" onClick={() => setShown(shown + CONVERSATIONS_AT_A_TIME)}>
          Show earlier conversations
        </button>
      )}
    </Card>
  );
}

/** One day's picture, digest and conversations, which new records join as they arrive. */
export function OneDay({ day }: { day: Day }): JSX.Element {
  const { client, calendar, revision, pulse, arrivals } = useHousehold();
  const captured = calendar.range(day);
  const listed = useLoad(
    async (call) => {
      const records: v1.Record[] = [];
      const read = async (): Promise<void> => {
        for await (const record of client.records(
          { filter: { captured }, newestFirst: true },
          call,
        )) {
          if (records.push(record) === MAX_RECORDS) break;
        }
      };
      await ifAny(read());
      return records.reverse();
    },
    [day],
    [revision],
  );
  const devices = useLoad(
    async (call) =>
      (await ifAny(client.memory.listDevices({ listening: captured }, call)))?.devices ?? [],
    [day],
    [revision, pulse],
  );
  const records = useMemo(() => {
    const [start, end] = [calendar.start(day), calendar.start(addDays(day, 1))];
    const all = [...(listed.value ?? []), ...arrivals];
    return [...new Map(all.map((record) => [record.id, record])).values()]
      .map((record) => ({ record, time: ms(record.captureTime) }))
      .filter(({ time }) => time >= start && time < end)
      .sort((a, b) => a.time - b.time)
      .map(({ record }) => record);
  }, [listed.value, arrivals, calendar, day]);

  return (
    <Loaded from={listed.value ? devices : { ...listed, value: undefined }}>
      {(heard) => {
        const listened = heard.some((device) => device.listening.length > 0);
        return (
          <>
            {listed.value?.length === MAX_RECORDS && (
              <p class="notice">
                These are the day’s latest {count(MAX_RECORDS, "record")}. Search finds the others.
              </p>
            )}
            {(records.length > 0 || listened) && (
              <DayPicture day={day} records={records} devices={heard} />
            )}
            <Digest day={day} expected={records.length > 0} />
            {records.length > 0 ? (
              <Conversations records={records} />
            ) : (
              <Empty
                icon="days"
                title={day > calendar.today ? "Still to come" : "Nothing from this day"}
              >
                {day <= calendar.today && (
                  <p>
                    {listened
                      ? "A microphone was on, but nothing was kept."
                      : "No microphone was on."}
                  </p>
                )}
                {day === calendar.today && <p>New records appear here as they are heard.</p>}
              </Empty>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
