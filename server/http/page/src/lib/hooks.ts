import { Code, ConnectError, isRetryable } from "earwitness";
import { useEffect, useRef, useState } from "preact/hooks";

export interface Loading<T> {
  value?: T;
  error?: unknown;
  retry: () => void;
}

/**
 * Runs `load`, and again when an input changes. A change of `subject` clears what was loaded, while
 * one of `refresh` leaves it on show until the new value has come, and while the daemon is away.
 */
export function useLoad<T>(
  load: (call: { signal: AbortSignal }) => Promise<T>,
  subject: unknown[],
  refresh: unknown[] = [],
): Loading<T> {
  const [result, setResult] = useState<{ subject: unknown[]; value?: T; error?: unknown }>();
  const [attempt, setAttempt] = useState(0);
  const same = (old: typeof result): boolean =>
    old?.subject.every((input, at) => input === subject[at]) ?? false;
  useEffect(() => {
    const call = new AbortController();
    load({ signal: call.signal }).then(
      (value) => call.signal.aborted || setResult({ subject, value }),
      (error) => {
        if (call.signal.aborted) return;
        setResult((old) =>
          same(old) && old?.value && isRetryable(error) ? old : { subject, error },
        );
      },
    );
    return () => call.abort();
  }, [...subject, ...refresh, attempt]);
  const current = same(result) ? result : undefined;
  return { value: current?.value, error: current?.error, retry: () => setAttempt(attempt + 1) };
}

export interface Action {
  busy: boolean;
  error: unknown;
  /** Does nothing while an earlier job is running. */
  run: (job: () => Promise<unknown>) => Promise<void>;
}

/** The state of something that a person set going. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const running = useRef(false);
  const run = async (job: () => Promise<unknown>): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await job();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    } finally {
      running.current = false;
    }
  };
  return { busy: state.busy, error: state.error, run };
}

/** Gives undefined in place of an error with one of these codes. */
export async function unless<T>(call: Promise<T>, ...codes: Code[]): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof ConnectError && codes.includes(error.code)) return undefined;
    throw error;
  }
}

/** A space does not exist until its first write, and until then it is simply empty. */
export function ifAny<T>(call: Promise<T>): Promise<T | undefined> {
  return unless(call, Code.NotFound);
}

export interface Route {
  screen: string;
  item: string;
  query: URLSearchParams;
}

/** The address after `#`, as `#/people/ID` or `#/days?sound=Doorbell`. */
export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  const [path = "", query] = hash.split("?");
  const [, screen = "", item = ""] = path.split("/");
  return { screen, item, query: new URLSearchParams(query) };
}

/** A choice that this browser remembers. Two daemons behind one proxy each have their own. */
export function useSetting(name: string): [string, (value: string) => void] {
  const key = `earwitness ${new URL(".", location.href).pathname} ${name}`;
  const [value, setValue] = useState(() => localStorage.getItem(key) ?? "");
  return [
    value,
    (next) => {
      if (next) localStorage.setItem(key, next);
      else localStorage.removeItem(key);
      setValue(next);
    },
  ];
}

/** Handles a form's submission in the page. */
export function submit(handle: () => unknown): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    handle();
  };
}
