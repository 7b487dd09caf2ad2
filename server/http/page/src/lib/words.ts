import { Code, ConnectError, v1 } from "earwitness";

export function count(number: number | bigint, one: string, many = `${one}s`): string {
  return `${number.toLocaleString()} ${Number(number) === 1 ? one : many}`;
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function list(items: string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

export function size(bytes: bigint): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, Number(bytes))) / 3));
  const unit = ["bytes", "kB", "MB", "GB", "TB"][power];
  return `${Number((Number(bytes) / 1000 ** power).toPrecision(3))} ${unit}`;
}

export function period(ms: number): string {
  const units = { year: 31_536_000_000, day: 86_400_000, hour: 3_600_000, minute: 60_000 };
  const [name, length] = Object.entries(units).find(([, unit]) => ms >= unit) ?? ["second", 1000];
  return count(Math.round((10 * ms) / length) / 10, name);
}

export function isSound(record: v1.Record): boolean {
  return record.role === v1.Role.UNSPECIFIED;
}

export function speakerOf(record: v1.Record): string {
  if (isSound(record)) return "Sound";
  if (record.role === v1.Role.ASSISTANT) return "Assistant";
  if (record.role === v1.Role.MEDIA) return "TV or radio";
  return record.speaker?.displayName || "Someone";
}

/** What stands in for the words of a record that has none. */
export function placeholder(record: v1.Record): string {
  if (isSound(record)) return list(record.sounds.map((sound) => sound.label)) || "A sound";
  if (record.notUnderstood) return "Not understood. It may not have been English.";
  return record.notKept.includes(v1.EvidenceKind.WORDS)
    ? "The words were not kept."
    : "No words were made out.";
}

/** A sentence that says what went wrong. */
export function explain(error: unknown): string {
  if (!(error instanceof ConnectError)) {
    return error instanceof Error ? error.message : String(error);
  }
  if (error.code === Code.Unavailable) {
    return "Earwitness cannot be reached. Check that it is running, and try again.";
  }
  if (error.code === Code.DeadlineExceeded) return "Earwitness took too long to reply. Try again.";
  return capital(error.rawMessage || `the call failed: ${Code[error.code]}`).replace(/\.?$/, ".");
}
