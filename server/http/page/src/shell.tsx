import { Client, Code, type v1 } from "earwitness";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Route, unless, useLoad, useRoute, useSetting } from "./lib/hooks.ts";
import {
  allows,
  type Household,
  HouseholdContext,
  listSpeakers,
  type Question,
  useHousehold,
  useLive,
} from "./lib/household.ts";
import { Calendar, ms } from "./lib/time.ts";
import { capital } from "./lib/words.ts";
import { Gate, Loaded, Sheet } from "./parts/basics.tsx";
import { Select, speakerOptions } from "./parts/fields.tsx";
import { Icon } from "./parts/icon.tsx";
import { Add } from "./screens/add.tsx";
import { Ask } from "./screens/ask.tsx";
import { Days } from "./screens/days.tsx";
import { People } from "./screens/people.tsx";
import { Person } from "./screens/person.tsx";
import { Privacy } from "./screens/privacy.tsx";
import { RecordSheet } from "./screens/record.tsx";
import { Sounds } from "./screens/sounds.tsx";
import { type Access, Status } from "./screens/status.tsx";

const SCREENS = ["ask", "days", "people", "sounds", "add", "privacy", "status"] as const;
type ScreenName = (typeof SCREENS)[number];

function Screen(props: { name: ScreenName; route: Route; access: Access }): JSX.Element {
  const { route } = props;
  switch (props.name) {
    case "ask":
      return <Ask />;
    case "days":
      return <Days route={route} />;
    case "people":
      return route.item ? <Person key={route.item} id={route.item} /> : <People />;
    case "sounds":
      return <Sounds />;
    case "add":
      return <Add />;
    case "privacy":
      return <Privacy />;
    case "status":
      return <Status access={props.access} />;
  }
}

function ListeningPill({ away }: { away: boolean }): JSX.Element {
  const { devices, pausedUntil } = useHousehold();
  const listening = devices.some((device) => device.connected);
  const [kind, label] = away
    ? ["bad", "Reconnecting"]
    : pausedUntil
      ? ["warn", "Paused"]
      : listening
        ? ["good", "Listening"]
        : ["", "Not listening"];
  return (
    <a class={`pill ${kind}`} href={pausedUntil || listening ? "#/privacy" : "#/status"}>
      <span role="status">{label}</span>
    </a>
  );
}

function Confirmation(props: Question & { answer: (agreed: boolean) => void }): JSX.Element {
  return (
    <Sheet title={props.title} onClose={() => props.answer(false)}>
      <p>{props.detail}</p>
      <div class="row end">
        <button type="button" onClick={() => props.answer(false)}>
          Cancel
        </button>
        <button type="button" class="danger" onClick={() => props.answer(true)}>
          {props.action}
        </button>
      </div>
    </Sheet>
  );
}

interface ShellProps extends Omit<Access, "signedIn"> {
  account: { url: URL; token: string; space: string };
  /** The id of the one person that the token is limited to, if it is. */
  person: string;
  onError: (error: unknown) => void;
}

/** Loads what all screens share, and frames the one on show. */
export function Shell({ account, person, onError, ...access }: ShellProps): JSX.Element {
  const route = useRoute();
  const name = SCREENS.find((screen) => screen === route.screen) ?? "ask";
  const [chosen, setChosen] = useSetting(`viewer ${account.space}`);
  const asker = person || chosen;
  const client = useMemo(() => new Client({ ...account, asker }), [account, asker]);
  const [{ away, ...live }, revise] = useLive(client, onError);
  const [notice, setNotice] = useState<{ text: string }>();
  const [record, openRecord] = useState<v1.Record>();
  const [question, setQuestion] = useState<Question & { answer: (agreed: boolean) => void }>();
  const main = useRef<HTMLElement>(null);

  const shared = useLoad(
    async ({ signal }) => {
      // A damaged space cannot be read, and Status must still open to say so.
      const speakers = (await unless(listSpeakers(client, signal), Code.DataLoss)) ?? [];
      const gone = chosen !== "" && !speakers.some(({ id }) => id === chosen);
      if (gone) setChosen("");
      const [status, heard] = await Promise.all([
        client.admin.getStatus({}, { signal }),
        unless(
          client.memory.listDevices({ asker: gone ? person : asker }, { signal }),
          Code.NotFound,
          Code.DataLoss,
        ),
      ]);
      return { status, speakers, heard };
    },
    [],
    [client, live.revision, live.pulse, name],
  );
  const zone = shared.value?.heard?.timeZone ?? "";
  const calendar = useMemo(() => new Calendar(zone), [zone]);

  useEffect(() => void (shared.error && onError(shared.error)), [shared.error, onError]);
  useEffect(() => {
    const timer = setTimeout(() => setNotice(undefined), notice ? 5000 : 0);
    return () => clearTimeout(timer);
  }, [notice]);
  const place = name === "people" ? route.item : "";
  useEffect(() => {
    document.title = `${capital(name)} · Earwitness`;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
    openRecord(undefined);
  }, [name, place]);

  if (!shared.value) {
    return (
      <Gate onSignOut={account.token && shared.error ? access.onSignOut : undefined}>
        <Loaded from={shared}>{() => null}</Loaded>
      </Gate>
    );
  }
  const { status, speakers, heard } = shared.value;
  const people = speakers.filter((speaker) => speaker.name && !speaker.media && !speaker.optedOut);
  const household: Household = {
    ...live,
    client,
    calendar,
    status,
    speakers,
    people,
    viewer: speakers.find(({ id }) => id === asker),
    devices: heard?.devices ?? [],
    pausedUntil: ms(heard?.pausedUntilTime),
    can: (scope) => allows(status.caller, scope),
    changed: (text) => {
      if (text) setNotice({ text });
      revise();
    },
    confirm: (asked) =>
      new Promise<boolean>((answer) => setQuestion({ ...asked, answer })).finally(() =>
        setQuestion(undefined),
      ),
    openRecord,
  };
  const troubled = status.damage.length > 0 || status.backupFailure !== "";
  return (
    <HouseholdContext.Provider value={household}>
      <header class="top">
        <a class="brand" href="#/ask" aria-label="Earwitness">
          <img src="icon.svg" alt="" width={30} height={30} />
          <span>Earwitness</span>
        </a>
        <ListeningPill away={away} />
        {person && <span class="quiet">{household.viewer?.displayName}</span>}
        {!person && people.length > 0 && (
          <Select
            label="I am"
            value={chosen}
            onChange={setChosen}
            options={[["", "Anyone"], ...speakerOptions(people)]}
          />
        )}
      </header>
      <nav class="tabs" aria-label="Screens">
        {SCREENS.map((screen) => (
          <a key={screen} href={`#/${screen}`} aria-current={screen === name ? "page" : undefined}>
            <Icon name={screen} />
            {capital(screen)}
            {screen === "status" && troubled && (
              <span class="alarm" role="img" aria-label="needs attention" />
            )}
          </a>
        ))}
      </nav>
      <main ref={main} key={asker} class="screen" tabIndex={-1}>
        <Screen name={name} route={route} access={{ ...access, signedIn: account.token !== "" }} />
        {record && (
          <RecordSheet key={record.id} record={record} onClose={() => openRecord(undefined)} />
        )}
        {question && <Confirmation {...question} />}
      </main>
      <div class="toast" role="status">
        {notice && <p>{notice.text}</p>}
      </div>
    </HouseholdContext.Provider>
  );
}
