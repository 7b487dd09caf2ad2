import { type Client, type ConnectError, v1 } from "earwitness";
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { ifAny } from "./hooks.ts";
import type { Calendar } from "./time.ts";

/** The device of what is typed or recorded in the page. */
export const DEVICE = "web page";

export interface Question {
  title: string;
  detail: string;
  /** The label of the button that goes ahead. */
  action: string;
}

/** What every screen knows of the space on show. */
export interface Household {
  /** Its `asker` is the person who is looking. */
  client: Client;
  calendar: Calendar;
  status: v1.GetStatusResponse;
  speakers: v1.Speaker[];
  /** The speakers who have a name, are no television and have not opted out. */
  people: v1.Speaker[];
  viewer: v1.Speaker | undefined;
  devices: v1.Device[];
  /** 0 unless listening is paused. */
  pausedUntil: number;
  /** Goes up when something was changed or forgotten, so that whatever is on show is stale. */
  revision: number;
  /** Goes up every few seconds while records arrive, and otherwise twice a minute. */
  pulse: number;
  /** The records that have arrived since `revision` last went up. */
  arrivals: v1.Record[];
  can: (scope: v1.Scope) => boolean;
  /** Tells the person what was done, and loads again what is on show. */
  changed: (notice?: string) => void;
  confirm: (question: Question) => Promise<boolean>;
  openRecord: (record: v1.Record) => void;
}

export const HouseholdContext = createContext<Household | undefined>(undefined);

export function useHousehold(): Household {
  const household = useContext(HouseholdContext);
  if (!household) throw new Error("there is no household");
  return household;
}

export function allows(caller: v1.Token | undefined, scope: v1.Scope): boolean {
  return !caller?.id || caller.scopes.includes(scope) || caller.scopes.includes(v1.Scope.ADMIN);
}

export async function listSpeakers(client: Client, signal: AbortSignal): Promise<v1.Speaker[]> {
  const speakers: v1.Speaker[] = [];
  let pageToken = "";
  do {
    const page = await ifAny(
      client.speakers.listSpeakers({ pageSize: 1000, pageToken }, { signal }),
    );
    speakers.push(...(page?.speakers ?? []));
    pageToken = page?.nextPageToken ?? "";
  } while (pageToken);
  return speakers;
}

/** The class that gives a voice its colour, which is the same on every screen. */
export function colourOf(speakers: v1.Speaker[], id: string | undefined): string {
  const at = speakers.findIndex((speaker) => speaker.id === id);
  return at < 0 || speakers[at]?.media ? "tone-none" : `tone-${at % 8}`;
}

export interface Live {
  revision: number;
  pulse: number;
  arrivals: v1.Record[];
  away: boolean;
}

const MAX_ARRIVALS = 500;

function revised(live: Live): Live {
  return { ...live, revision: live.revision + 1, arrivals: [] };
}

/** Follows the space while the page is visible. The function marks what is on show as stale. */
export function useLive(
  client: Client,
  onRefusal: (error: ConnectError) => void,
): [Live, () => void] {
  const [live, setLive] = useState<Live>({ revision: 0, pulse: 0, arrivals: [], away: false });
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);

  useEffect(() => {
    // A browser has six connections to a host, so hidden tabs must not hold one each.
    if (!visible) return;
    const watch = new AbortController();
    let news = false;
    let ticks = 0;
    const timer = setInterval(() => {
      if (++ticks % 10 === 0 || news) setLive((old) => ({ ...old, pulse: old.pulse + 1 }));
      news = false;
    }, 3000);
    // What was loaded before the watch began, or while the daemon was away, may lack something.
    let stale = true;
    const onAway = (): void => {
      stale = true;
      setLive((old) => (old.away ? old : { ...old, away: true }));
    };
    const follow = async (): Promise<void> => {
      for await (const { records, forgotten } of client.watch(
        {},
        { signal: watch.signal, onAway },
      )) {
        if (stale || forgotten) {
          setLive((old) => ({ ...revised(old), away: false }));
        } else if (records.length > 0) {
          news = true;
          setLive((old) => {
            const arrivals = [...old.arrivals, ...records];
            return arrivals.length > MAX_ARRIVALS ? revised(old) : { ...old, arrivals };
          });
        }
        stale = false;
      }
    };
    follow().catch(onRefusal);
    return () => {
      watch.abort();
      clearInterval(timer);
    };
  }, [client, visible]);
  return [live, () => setLive(revised)];
}
