import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ifAny, type Route, submit, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { addDays, type Day, daysUpTo, formatDay, isDay, ms } from "../lib/time.ts";
import { capital, count } from "../lib/words.ts";
import { Card, Empty, Heading, Loaded } from "../parts/basics.tsx";
import { type Option, Select, speakerOptions } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { Records } from "../parts/records.tsx";
import { OneDay } from "./day.tsx";

const Facet = v1.CountRecordsRequest_Facet;
const PAGE = 50;

/** The seven days around `day`, each with a bar for how much was heard. */
function Week({ day }: { day: Day }): JSX.Element {
  const { client, calendar, revision, pulse } = useHousehold();
  // Weeks count back from tomorrow, whose plans are worth a look.
  const tomorrow = addDays(calendar.today, 1);
  const back = Math.floor((Date.parse(tomorrow) - Date.parse(day)) / (7 * 86_400_000));
  const last = addDays(tomorrow, -7 * back);
  const { value } = useLoad(
    (call) => {
      const filter = { captured: calendar.range(addDays(last, -6), last) };
      return ifAny(client.memory.countRecords({ filter, facets: [Facet.DAY] }, call));
    },
    [last],
    [revision, pulse],
  );
  const counts = new Map(value?.counts.map((group) => [group.day, group.count]));
  const most = Math.max(1, ...counts.values());
  return (
    <nav class="week" aria-label="Days">
      <a class="step" href={`#/days/${addDays(last, -7)}`} aria-label="The week before">
        <Icon name="left" />
      </a>
      {daysUpTo(last, 7).map((each) => {
        const records = counts.get(each) ?? 0;
        return (
          <a
            key={each}
            href={`#/days/${each}`}
            aria-current={each === day ? "date" : undefined}
            title={`${calendar.dayName(each, "long")}: ${count(records, "record")}`}
          >
            <small>{formatDay(each, { weekday: "short" })}</small>
            <b>{Number(each.slice(8))}</b>
            <span class="amount" style={{ width: records && `${20 + (50 * records) / most}%` }} />
          </a>
        );
      })}
      <a class="step" href={`#/days/${addDays(last, 1)}`} aria-label="The week after">
        <Icon name="right" />
      </a>
    </nav>
  );
}

function Filters({ route }: { route: Route }): JSX.Element {
  const { client, speakers, revision, can } = useHousehold();
  const hearsDelivery = can(v1.Scope.READ_DELIVERY);
  const { value } = useLoad(
    (call) => {
      const facets = hearsDelivery ? [Facet.SOUND, Facet.DELIVERY] : [Facet.SOUND];
      return ifAny(client.memory.countRecords({ facets }, call));
    },
    [],
    [revision],
  );
  const labels = (kind: "sound" | "delivery"): Option[] =>
    [...new Set([route.query.get(kind), ...(value?.counts ?? []).map((group) => group[kind])])]
      .flatMap((label) => label || [])
      .sort()
      .map((label) => [label, capital(label)]);
  const choice = (name: string, label: string, options: Option[]): JSX.Element => (
    <Select
      label={label}
      value={route.query.get(name) ?? ""}
      options={[["", "Any"], ...options]}
      onChange={(chosen) => {
        const query = new URLSearchParams(route.query);
        if (chosen) query.set(name, chosen);
        else query.delete(name);
        location.replace(`#/days/${route.item}?${query}`);
      }}
    />
  );
  return (
    <div class="filters">
      {choice("speaker", "Speaker", speakerOptions(speakers))}
      {hearsDelivery && choice("delivery", "Sounded", labels("delivery"))}
      {choice("sound", "Sound", labels("sound"))}
    </div>
  );
}

function Results({ words, query }: { words: string; query: URLSearchParams }): JSX.Element {
  const { client, revision, pulse } = useHousehold();
  const [limit, setLimit] = useState(PAGE);
  const found = useLoad(
    async (call) => {
      const filter = {
        speakers: query.getAll("speaker"),
        delivery: query.getAll("delivery"),
        sounds: query.getAll("sound"),
      };
      if (words) {
        const request = { filter, query: { case: "text" as const, value: words }, limit: 20 };
        const reply = await ifAny(client.memory.search(request, call));
        return reply?.hits.flatMap(({ record }) => record ?? []) ?? [];
      }
      const records: v1.Record[] = [];
      const request = { filter, newestFirst: true, pageSize: Math.min(1000, limit + 1) };
      const read = async (): Promise<void> => {
        for await (const record of client.records(request, call)) {
          if (records.push(record) > limit) break;
        }
      };
      await ifAny(read());
      return records;
    },
    [],
    [limit, revision, words ? 0 : pulse],
  );
  return (
    <Loaded from={found}>
      {(records) =>
        records.length === 0 ? (
          <Empty icon="search" title="Nothing found">
            <p>Try other words, or fewer filters.</p>
          </Empty>
        ) : (
          <Card title="Results" aside={<small>{words ? "Nearest first" : "Latest first"}</small>}>
            <Records
              records={records.slice(0, limit)}
              marks={words.match(/[\p{L}\p{N}]{3,}/gu) ?? []}
            />
            {records.length > limit && (
              <button type="button" onClick={() => setLimit(limit + PAGE)}>
                Show more
              </button>
            )}
          </Card>
        )
      }
    </Loaded>
  );
}

export function Days({ route }: { route: Route }): JSX.Element {
  const { calendar, devices } = useHousehold();
  // The words stay out of the address, where the browser's history would keep them.
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState({ words: "", item: "" });
  const [filtersOpen, setFiltersOpen] = useState(false);
  const words = search.item === route.item ? search.words : "";
  const filtered = route.query.toString() !== "";
  const latest = Math.max(0, ...devices.map((device) => ms(device.lastRecordTime)));
  const day = isDay(route.item)
    ? route.item
    : calendar.dayOf(Math.min(Date.now(), latest || Infinity));
  const clear = (): void => {
    setTyped("");
    setSearch({ words: "", item: "" });
    setFiltersOpen(false);
    location.replace(`#/days/${route.item}`);
  };
  return (
    <>
      <Heading title={words || filtered ? "Search" : calendar.dayName(day)}>
        {words || filtered ? (
          <button type="button" onClick={clear}>
            Back to the days
          </button>
        ) : (
          <input
            type="date"
            aria-label="Go to a day"
            value={day}
            onChange={({ currentTarget: { value } }) => {
              if (isDay(value)) location.hash = `#/days/${value}`;
            }}
          />
        )}
      </Heading>
      <search class="stack tight">
        <form
          class="composer flat"
          onSubmit={submit(() => setSearch({ words: typed.trim(), item: route.item }))}
        >
          <input
            type="search"
            aria-label="Search all days"
            placeholder="Search all days"
            enterKeyHint="search"
            autocomplete="off"
            value={typed}
            onInput={({ currentTarget: { value } }) => {
              setTyped(value);
              if (!value) setSearch({ words: "", item: "" });
            }}
          />
          <button type="submit" class="round" aria-label="Search">
            <Icon name="search" />
          </button>
          {!filtered && (
            <button
              type="button"
              class="chip"
              aria-expanded={filtersOpen}
              onClick={() => setFiltersOpen(!filtersOpen)}
            >
              Filter
            </button>
          )}
        </form>
        {(filtersOpen || filtered) && <Filters route={route} />}
      </search>
      {words || filtered ? (
        <Results key={`${words} ${route.query}`} words={words} query={route.query} />
      ) : (
        <>
          <Week day={day} />
          <OneDay key={day} day={day} />
        </>
      )}
    </>
  );
}
