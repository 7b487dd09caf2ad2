import { durationMs, v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { colourOf, useHousehold } from "../lib/household.ts";
import { addDays, type Day, HOUR_MS, ms } from "../lib/time.ts";
import { count, isSound, list, speakerOf } from "../lib/words.ts";
import { Card } from "./basics.tsx";
import { Segments } from "./fields.tsx";

type Span = [start: number, end: number];

// Records that fall in one column share a mark, so a busy day costs no more than a quiet one.
const COLUMNS = 120;
const MAX_VOICES = 8;
const STEPS_MS = [1 / 60, 1 / 30, 1 / 12, 1 / 4, 1 / 2, 1, 2, 3, 6].map((hours) => hours * HOUR_MS);

function spanOf(record: v1.Record): Span {
  const start = ms(record.captureTime);
  return [start, start + (record.duration ? durationMs(record.duration) : 0)];
}

/** What is left of `whole` once the `spans` are taken out. */
function gapsIn([from, to]: Span, spans: Span[]): Span[] {
  const gaps: Span[] = [];
  let at = from;
  for (const [start, end] of [...spans, [to, to] as Span].sort((a, b) => a[0] - b[0])) {
    if (start > at && at < to) gaps.push([at, Math.min(start, to)]);
    at = Math.max(at, end);
  }
  return gaps;
}

interface Lane {
  name: string;
  colour: string;
  records: v1.Record[];
}

function lanesOf(records: v1.Record[], speakers: v1.Speaker[]): Lane[] {
  const voices = new Map<string, Lane>();
  for (const record of records.filter((record) => !isSound(record))) {
    const name = speakerOf(record);
    const lane = voices.get(name) ?? {
      name,
      colour: colourOf(speakers, record.speaker?.id),
      records: [],
    };
    voices.set(name, lane).get(name)?.records.push(record);
  }
  const lanes = [...voices.values()].sort((a, b) => b.records.length - a.records.length);
  const others = lanes.splice(MAX_VOICES).flatMap((lane) => lane.records);
  const sounds = records.filter((record) => isSound(record) || record.sounds.length > 0);
  return [
    ...lanes.sort((a, b) => a.name.localeCompare(b.name)),
    { name: "Others", colour: "tone-none", records: others },
    { name: "Sounds", colour: "tone-sound", records: sounds },
  ].filter((lane) => lane.records.length > 0);
}

function Track({ lane, view: [from, to] }: { lane: Lane; view: Span }): JSX.Element {
  const { calendar, openRecord } = useHousehold();
  const ofSounds = lane.colour === "tone-sound";
  const column = (time: number): number => (COLUMNS * (time - from)) / (to - from);
  const marks = new Map<number, { record: v1.Record; end: number; labels: Set<string> }>();
  for (const record of lane.records) {
    const [start, end] = spanOf(record).map(column) as Span;
    const mark = marks.get(Math.floor(start)) ?? { record, end, labels: new Set() };
    mark.end = Math.min(COLUMNS, Math.max(mark.end, end));
    for (const { label } of ofSounds ? record.sounds : record.delivery) mark.labels.add(label);
    marks.set(Math.floor(start), mark);
  }
  return (
    <div class={`track ${lane.colour}`}>
      {[...marks].map(([start, { record, end, labels }]) => (
        // biome-ignore lint/a11y: a short cut for a pointer. The keyboard has the list below.
        <span
          key={start}
          class={!ofSounds && labels.size > 0 ? "mark delivered" : "mark"}
          title={[calendar.clock(ms(record.captureTime)), ...labels].join(" · ")}
          style={{
            left: `${(100 * start) / COLUMNS}%`,
            width: ofSounds ? undefined : `${(100 * Math.max(1, end - start)) / COLUMNS}%`,
          }}
          onClick={() => openRecord(record)}
        />
      ))}
    </div>
  );
}

/** A lane for each voice and one for sounds, over the times at which nothing listened. */
export function DayPicture(props: {
  day: Day;
  records: v1.Record[];
  devices: v1.Device[];
}): JSX.Element {
  const { day, records } = props;
  const { calendar, speakers, can } = useHousehold();
  const whole: Span = [calendar.start(day), calendar.start(addDays(day, 1))];
  const spans = records.map(spanOf);
  const first = spans[0]?.[0] ?? whole[0];
  const last = spans.reduce((latest, [, end]) => Math.max(latest, end), first);
  const brief = records.length > 0 && last - first < 3 * HOUR_MS;
  const [chosen, setChosen] = useState<string>();
  const zoom = chosen ?? (brief ? "close" : "whole");

  const [from, to] = zoom === "close" ? [first, last + 1] : whole;
  const step = STEPS_MS.find((length) => (to - from) / length <= 3) ?? 6 * HOUR_MS;
  const rounded = (time: number, round: (steps: number) => number): number =>
    Math.min(whole[1], whole[0] + step * round((time - whole[0]) / step));
  const view: Span = [rounded(from, Math.floor), rounded(to, Math.ceil)];
  const ticks = Array.from({ length: 5 }, (_, at) => view[0] + at * step).filter(
    (tick) => tick + step / 2 < view[1],
  );
  const percent = (time: number): number => (100 * (time - view[0])) / (view[1] - view[0]);

  const listening = props.devices.flatMap((device) =>
    device.listening.map((span, at): Span => {
      const open = device.connected && at === device.listening.length - 1 && day === calendar.today;
      // A span is written down a little after the audio that it covers.
      return [ms(span.startTime), ms(span.endTime) + (open ? 60_000 : 0)];
    }),
  );
  const now = Date.now();
  const gaps = gapsIn([view[0], Math.min(view[1], now)], listening).filter(
    ([start, end]) => percent(end) - percent(start) > 0.25,
  );
  const lanes = lanesOf(records, speakers);
  const summary = [
    ...lanes.map((lane) => `${lane.name}: ${count(lane.records.length, "record")}.`),
    gaps.length > 0 &&
      `Nothing listened ${list(gaps.slice(0, 6).map(([start, end]) => `from ${calendar.clock(start)} to ${calendar.clock(end)}`))}.`,
  ];
  return (
    <Card
      title="At a glance"
      aside={
        records.length > 0 && (
          <Segments
            label="Zoom"
            value={zoom}
            onChange={setChosen}
            options={[
              ["whole", "Whole day"],
              ["close", "Close up"],
            ]}
          />
        )
      }
    >
      <div class="picture" role="img" aria-label={summary.filter(Boolean).join(" ") || "Silence."}>
        <div class="lane-names">
          {lanes.map((lane) => (
            <span key={lane.name + lane.colour} title={lane.name}>
              {lane.name}
            </span>
          ))}
        </div>
        <div class="lanes">
          {gaps.map(([start, end]) => (
            <span
              key={`gap ${start}`}
              class="gap"
              style={{ left: `${percent(start)}%`, width: `${percent(end) - percent(start)}%` }}
            />
          ))}
          {now < view[1] && (
            <span class="future" style={{ left: `${Math.max(0, percent(now))}%` }} />
          )}
          {ticks.map((tick) => (
            <span key={tick} class="tick" style={{ left: `${percent(tick)}%` }}>
              {calendar.clock(tick).replace(/:00(?=\s[AP]M)/i, "")}
            </span>
          ))}
          {lanes.map((lane) => (
            <Track key={lane.name + lane.colour} lane={lane} view={view} />
          ))}
        </div>
      </div>
      <ul class="legend" aria-hidden="true">
        <li>
          <span class="swatch speech" /> Speech
        </li>
        {can(v1.Scope.READ_DELIVERY) && (
          <li>
            <span class="swatch unusual" /> Sounded different
          </li>
        )}
        <li>
          <span class="swatch sound" /> Sound
        </li>
        <li>
          <span class="swatch listening" /> Listening
        </li>
        <li>
          <span class="swatch gap" /> Not listening
        </li>
      </ul>
    </Card>
  );
}
