import type { v1 } from "earwitness";
import { type Calendar, ms } from "./time.ts";
import { isSound, placeholder, speakerOf } from "./words.ts";

function names(labels: v1.Label[]): string[] {
  return labels.map(({ label }) => label);
}

/** A diary: a heading for each day, and a line for each record. */
export async function asText(
  records: AsyncIterable<v1.Record>,
  calendar: Calendar,
): Promise<string[]> {
  const lines = [`Earwitness. Times are those of ${calendar.zone}.\n`];
  let lastDay = "";
  for await (const record of records) {
    const [day = "", time = ""] = calendar.wall(ms(record.captureTime)).split("T");
    if (day !== lastDay) lines.push(`\n${day}\n`);
    lastDay = day;
    const notes = isSound(record) ? [] : names([...record.delivery, ...record.sounds]);
    if (record.privacy) notes.push("private");
    const words = (record.text || placeholder(record)).replace(/\r\n?|\n/g, "\n          ");
    const note = notes.length > 0 ? ` [${notes.join(", ")}]` : "";
    lines.push(`${time}  ${speakerOf(record)}: ${words}${note}\n`);
  }
  return lines;
}

/** A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe. */
function row(cells: string[]): string {
  const quote = (cell: string): string =>
    `"${cell.replace(/^\s*[=+@-]/, "'$&").replaceAll('"', '""')}"`;
  return `${cells.map(quote).join(",")}\r\n`;
}

export async function asCsv(
  records: AsyncIterable<v1.Record>,
  calendar: Calendar,
): Promise<string[]> {
  // Excel reads UTF-8 only after a byte order mark.
  const rows = [
    "\ufeff",
    row(["Time", "Speaker", "Words", "Delivery", "Sounds", "Device", "Private"]),
  ];
  for await (const record of records) {
    rows.push(
      row([
        calendar.wall(ms(record.captureTime)).replace("T", " "),
        speakerOf(record),
        record.text,
        names(record.delivery).join("; "),
        names(record.sounds).join("; "),
        record.device,
        record.privacy ? "yes" : "no",
      ]),
    );
  }
  return rows;
}

export function download(name: string, parts: string[], type: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: `${type};charset=utf-8` }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
