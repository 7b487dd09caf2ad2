import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { submit, useAction, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { type Calendar, ms } from "../lib/time.ts";
import { count } from "../lib/words.ts";
import { Avatar, Card, Empty, Failure, Heading, Loaded } from "../parts/basics.tsx";
import { Input } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { Lesson } from "../parts/lesson.tsx";
import { Records } from "../parts/records.tsx";

const UNKNOWN_VOICES_QUOTED = 3;

export function describe(speaker: v1.Speaker, calendar: Calendar): string {
  if (speaker.optedOut) return "Opted out, so nothing they say is kept";
  if (speaker.mustEnrollAgain) return "Must enrol again to be recognised";
  const heard = speaker.lastHeardTime
    ? `Heard ${calendar.whenInline(ms(speaker.lastHeardTime))} · ${count(speaker.recordCount, "record")}`
    : "Not heard yet";
  return speaker.media ? `TV or radio · ${heard}` : heard;
}

export function LatestWords(props: { speaker: v1.Speaker; limit: number }): JSX.Element {
  const { client, revision } = useHousehold();
  const { id, recordCount } = props.speaker;
  const latest = useLoad(
    (call) =>
      client.memory.listRecords(
        { filter: { speakers: [id] }, newestFirst: true, pageSize: props.limit },
        call,
      ),
    [id],
    [revision, recordCount],
  );
  return (
    <Loaded from={latest}>
      {({ records }) =>
        records.length > 0 ? <Records records={records} /> : <p class="quiet">Nothing is kept.</p>
      }
    </Loaded>
  );
}

/** Asks first, then joins two voices. Returns whether it did. */
export function useMerge(): (source: v1.Speaker, target: v1.Speaker) => Promise<boolean> {
  const { client, confirm, changed } = useHousehold();
  return async (source, target) => {
    const agreed = await confirm({
      title: `Is ${source.displayName} the same person as ${target.displayName}?`,
      detail: `${count(source.recordCount, "record")} will be credited to ${target.displayName}, and the two voices will become one.`,
      action: "Merge",
    });
    if (!agreed) return false;
    await client.speakers.mergeSpeakers({ source: source.id, target: target.id });
    if (location.hash.endsWith(source.id)) location.replace(`#/people/${target.id}`);
    changed(`Merged into ${target.displayName}.`);
    return true;
  };
}

/** Names a voice. A name that another voice has already offers to merge the two. */
export function NameForm({ speaker, label }: { speaker: v1.Speaker; label: string }): JSX.Element {
  const { client, speakers, changed } = useHousehold();
  const [name, setName] = useState(speaker.name ?? "");
  const action = useAction();
  const merge = useMerge();
  const save = async (): Promise<unknown> => {
    const given = name.trim();
    if (!given) throw new Error("Give a name.");
    const namesake = speakers.find(
      (other) =>
        other.id !== speaker.id &&
        [other.displayName, ...other.aliases].some(
          (known) => known.toLowerCase() === given.toLowerCase(),
        ),
    );
    if (namesake) return merge(speaker, namesake);
    await client.speakers.updateSpeaker({
      speaker: { id: speaker.id, name: given },
      updateMask: { paths: ["name"] },
    });
    return changed(`${speaker.displayName} is now ${given}, in past records too.`);
  };
  return (
    <>
      <form class="inline-form" onSubmit={submit(() => action.run(save))}>
        <Input label={label} value={name} onChange={setName} placeholder="Name" />
        <button type="submit" class={speaker.name ? "" : "primary"}>
          {speaker.name ? "Rename" : "Save"}
        </button>
      </form>
      <Failure error={action.error} />
    </>
  );
}

export function Enrolment(props: { name?: string; onClose: () => void }): JSX.Element {
  const { client, changed } = useHousehold();
  return (
    <Lesson
      {...props}
      title="Enrol a voice"
      help="Read this in your usual voice, with no one else talking. Ten seconds are enough."
      script="This morning I opened the window, made some toast and looked for my shoes. Later we will walk to the market by the river, and buy fresh bread, cheese and a few big yellow apples."
      action="Enrol"
      maxSeconds={20}
      learn={async (name, clips) => {
        const { quality } = await client.speakers.enrollSpeaker({ name, clips });
        const good = quality?.grade === v1.SampleQuality_Grade.GOOD;
        changed(`Earwitness knows ${name}’s voice now.${good ? " The recording was good." : ""}`);
        return quality;
      }}
    />
  );
}

function Directory({
  title,
  speakers,
}: {
  title: string;
  speakers: v1.Speaker[];
}): JSX.Element | null {
  const { calendar } = useHousehold();
  if (speakers.length === 0) return null;
  return (
    <Card title={title}>
      <ul class="divided">
        {speakers.map((speaker) => (
          <li key={speaker.id}>
            <a class="item" href={`#/people/${speaker.id}`}>
              <Avatar
                id={speaker.id}
                name={speaker.name}
                icon={speaker.media ? "television" : undefined}
              />
              <span class="item-text">
                <b>{speaker.displayName}</b> <small>{describe(speaker, calendar)}</small>
              </span>
              <Icon name="right" />
            </a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function People(): JSX.Element {
  const { speakers, people, can } = useHousehold();
  const [enrolling, setEnrolling] = useState(false);
  const admin = can(v1.Scope.ADMIN);
  const unknown = speakers
    .filter((speaker) => !speaker.name && !speaker.media && !speaker.optedOut)
    .sort((a, b) => b.recordCount - a.recordCount);
  const quoted = unknown.splice(0, admin ? UNKNOWN_VOICES_QUOTED : 0);
  return (
    <>
      <Heading title="People" lead="The voices that Earwitness tells apart.">
        {admin && (
          <button type="button" class="primary" onClick={() => setEnrolling(true)}>
            <Icon name="microphone" />
            Enrol a voice
          </button>
        )}
      </Heading>
      {speakers.length === 0 && (
        <Empty icon="people" title="No voices yet">
          <p>Enrol each person from ten seconds of speech, or name the voices as they are heard.</p>
        </Empty>
      )}
      <Directory title="Household" speakers={people} />
      {quoted.map((speaker) => (
        <Card
          key={speaker.id}
          title={speaker.displayName}
          aside={<a href={`#/people/${speaker.id}`}>More choices</a>}
        >
          <LatestWords speaker={speaker} limit={2} />
          <NameForm speaker={speaker} label="Who is this?" />
        </Card>
      ))}
      <Directory title="Voices with no name" speakers={unknown} />
      <Directory
        title="Left out of answers"
        speakers={speakers.filter((speaker) => speaker.media || speaker.optedOut)}
      />
      {enrolling && <Enrolment onClose={() => setEnrolling(false)} />}
    </>
  );
}
