import { v1 } from "earwitness";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { ms } from "../lib/time.ts";
import { isSound, placeholder, speakerOf } from "../lib/words.ts";
import { Avatar, Failure, IconButton } from "./basics.tsx";
import { Icon, type IconName } from "./icon.tsx";

const ROLE_ICONS: Partial<Record<v1.Role, IconName>> = {
  [v1.Role.UNSPECIFIED]: "sounds",
  [v1.Role.ASSISTANT]: "ask",
  [v1.Role.MEDIA]: "television",
};

/** Marks each of `phrases` where it stands as whole words in `text`. */
function marked(text: string, phrases: string[]): ComponentChildren {
  const patterns = phrases
    .filter((phrase) => phrase.trim())
    .sort((a, b) => b.length - a.length)
    .map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  if (patterns.length === 0) return text;
  const pattern = new RegExp(`(^|[^\\p{L}\\p{N}])(${patterns.join("|")})(?![\\p{L}\\p{N}])`, "iu");
  return text
    .split(pattern)
    .map((part, at) => (at % 3 === 2 ? <mark key={at}>{part}</mark> : part));
}

export function PlayButton({ record }: { record: v1.Record }): JSX.Element {
  const { client } = useHousehold();
  const [player, setPlayer] = useState<HTMLAudioElement>();
  const action = useAction();
  useEffect(() => {
    if (!player) return;
    return () => {
      player.pause();
      URL.revokeObjectURL(player.src);
    };
  }, [player]);
  const play = async (): Promise<void> => {
    const { audio } = await client.memory.getRecordAudio({ id: record.id });
    const file = new Blob([new Uint8Array(audio?.content?.data ?? [])], { type: "audio/ogg" });
    const element = new Audio(URL.createObjectURL(file));
    element.onended = () => setPlayer(undefined);
    await element.play();
    setPlayer(element);
  };
  return (
    <>
      <IconButton
        icon={player ? "stop" : "play"}
        label={player ? "Stop playing" : "Play"}
        onClick={() => (player ? setPlayer(undefined) : action.run(play))}
      />
      <Failure error={action.error} />
    </>
  );
}

interface Shown {
  /** Words and labels to mark. */
  marks?: string[];
  /** The day is known from around it, so the time of day is enough. */
  withinDay?: boolean;
}

/** Who said what, when and how. */
export function Quote({
  record,
  marks = [],
  withinDay,
}: Shown & { record: v1.Record }): JSX.Element {
  const { calendar } = useHousehold();
  const time = ms(record.captureTime);
  const sounds = isSound(record) ? [] : record.sounds;
  const tagged = record.delivery.length + sounds.length > 0 || record.privacy || record.query;
  return (
    <span class="quote">
      <Avatar id={record.speaker?.id} name={record.speaker?.name} icon={ROLE_ICONS[record.role]} />
      <span class="quote-body">
        <span class="byline">
          <b>{marked(speakerOf(record), marks)}</b>{" "}
          <time dateTime={new Date(time).toISOString()}>
            {withinDay ? calendar.clock(time) : calendar.when(time)}
          </time>
        </span>{" "}
        <span class={record.text ? "words" : "words absent"} dir="auto">
          {marked(record.text || placeholder(record), marks)}
        </span>{" "}
        {tagged && (
          <span class="tags">
            {record.delivery.map(({ label }) => (
              <span key={label} class="tag delivery">
                {marked(label, marks)}
              </span>
            ))}
            {sounds.map(({ label }) => (
              <span key={label} class="tag">
                <Icon name="sounds" />
                {marked(label, marks)}
              </span>
            ))}
            {record.privacy && (
              <span class="tag">
                <Icon name="lock" />
                Private
              </span>
            )}
            {record.query && <span class="tag">Asked of Earwitness</span>}
          </span>
        )}
      </span>
    </span>
  );
}

/** Records, each of which opens to be corrected or forgotten. */
export function Records({ records, ...shown }: Shown & { records: v1.Record[] }): JSX.Element {
  const { openRecord, can } = useHousehold();
  return (
    <ul class="records">
      {records.map((record) => (
        <li key={record.id}>
          <button
            type="button"
            class="record"
            aria-haspopup="dialog"
            onClick={() => openRecord(record)}
          >
            <Quote record={record} {...shown} />
            <Icon name="more" />
          </button>
          {record.hasAudio && can(v1.Scope.READ_DELIVERY) && <PlayButton record={record} />}
        </li>
      ))}
    </ul>
  );
}
