import { timestampFromMs, timestampMs, type v1 } from "earwitness";

export type Timestamp = v1.Record["captureTime"];
/** As `2026-03-21`. */
export type Day = string;

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export function ms(time: Timestamp): number {
  return time ? timestampMs(time) : 0;
}

export function addDays(day: Day, days: number): Day {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

export function isDay(text: string): boolean {
  return /^[12]\d{3}-\d\d-\d\d$/.test(text) && Date.parse(text) >= 0 && addDays(text, 0) === text;
}

/** The `count` days that end with `last`, oldest first. */
export function daysUpTo(last: Day, count: number): Day[] {
  return Array.from({ length: count }, (_, at) => addDays(last, at - count + 1));
}

export function formatDay(day: Day, options: Intl.DateTimeFormatOptions): string {
  return new Date(day).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
}

/** Days and hours as they are in the household's time zone, wherever the browser is. */
export class Calendar {
  readonly zone: string;
  readonly #wall: Intl.DateTimeFormat;
  readonly #clock: Intl.DateTimeFormat;

  constructor(zone: string) {
    this.#clock = new Intl.DateTimeFormat(undefined, {
      timeStyle: "short",
      timeZone: zone || undefined,
    });
    this.zone = this.#clock.resolvedOptions().timeZone;
    // Swedish writes times as ISO 8601 does.
    this.#wall = new Intl.DateTimeFormat("sv-SE", {
      dateStyle: "short",
      timeStyle: "medium",
      timeZone: this.zone,
    });
  }

  /** As `2026-03-21T18:30:00`. */
  wall(time: number): string {
    return this.#wall.format(time).replace(" ", "T");
  }

  /** The instant of a time like those of `wall`. One that the clocks skipped falls after the gap. */
  instant(wall: string): number {
    const utc = Date.parse(`${wall}Z`);
    const read = (time: number): number => Date.parse(`${this.wall(time)}Z`);
    const guesses = [utc - DAY_MS, utc + DAY_MS].map((near) => utc - (read(near) - near));
    return guesses.find((guess) => read(guess) === utc) ?? Math.max(...guesses);
  }

  dayOf(time: number): Day {
    return this.wall(time).slice(0, 10);
  }

  get today(): Day {
    return this.dayOf(Date.now());
  }

  start(day: Day): number {
    return this.instant(`${day}T00:00:00`);
  }

  /** From the start of `first` to the end of `last`. */
  range(first: Day, last: Day = first): { startTime: Timestamp; endTime: Timestamp } {
    return {
      startTime: timestampFromMs(this.start(first)),
      endTime: timestampFromMs(this.start(addDays(last, 1))),
    };
  }

  clock(time: number): string {
    return this.#clock.format(time);
  }

  dayName(day: Day, length: "short" | "long" = "short"): string {
    const today = this.today;
    if (day === today) return "Today";
    if (day === addDays(today, -1)) return "Yesterday";
    if (day === addDays(today, 1)) return "Tomorrow";
    const year = day.slice(0, 4) === today.slice(0, 4) ? undefined : "numeric";
    return formatDay(day, { weekday: length, day: "numeric", month: length, year });
  }

  /** As `Yesterday, 18:30`. */
  when(time: number): string {
    return `${this.dayName(this.dayOf(time))}, ${this.clock(time)}`;
  }

  /** The same, for the middle of a sentence. */
  whenInline(time: number): string {
    return this.when(time).replace(/^(Today|Yesterday|Tomorrow),/, (_, day: string) => {
      return `${day.toLowerCase()} at`;
    });
  }
}
