import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ifAny, useAction, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { addDays, daysUpTo, ms } from "../lib/time.ts";
import { count } from "../lib/words.ts";
import { Card, Empty, Failure, Heading, IconButton, Loaded } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";
import { Lesson } from "../parts/lesson.tsx";

const Facet = v1.CountRecordsRequest_Facet;
const DAYS = 14;

function Heard({ total, daily }: { total: v1.RecordCount; daily: v1.RecordCount[] }): JSX.Element {
  const { calendar } = useHousehold();
  const counts = new Map(daily.map((group) => [group.day, group.count]));
  const most = Math.max(1, ...counts.values());
  return (
    <a class="item" href={`#/days?${new URLSearchParams({ sound: total.sound })}`}>
      <span class="item-text">
        <b>{total.sound}</b> <span class="quiet">×{total.count.toLocaleString()}</span>{" "}
        <small>{calendar.when(ms(total.lastTime))}</small>
      </span>
      <span class="sparks" aria-hidden="true">
        {daysUpTo(calendar.today, DAYS).map((day) => (
          <span
            key={day}
            class={counts.has(day) ? "" : "none"}
            title={`${calendar.dayName(day)}: ${counts.get(day) ?? 0}`}
            style={{ height: `${10 + (90 * (counts.get(day) ?? 0)) / most}%` }}
          />
        ))}
      </span>
      <Icon name="right" />
    </a>
  );
}

function Taught({ onTeach }: { onTeach: (name: string) => void }): JSX.Element | null {
  const { client, revision, confirm, changed } = useHousehold();
  const action = useAction();
  const { value, error } = useLoad(
    (call) => ifAny(client.admin.getSpace({}, call)),
    [],
    [revision],
  );
  const remove = async (name: string): Promise<void> => {
    const agreed = await confirm({
      title: `Stop recognising ${name}?`,
      detail: "Past records keep their label. You can teach it again.",
      action: "Remove",
    });
    if (!agreed) return;
    await client.admin.deleteSound({ name });
    changed(`${name} was removed.`);
  };
  if (!value?.space?.taughtSounds.length) return <Failure error={error} />;
  return (
    <Card title="Taught by you">
      <ul class="divided">
        {value.space.taughtSounds.map(({ name, clipCount, mustTeachAgain }) => (
          <li key={name} class="item">
            <span class="item-text">
              <b>{name}</b>{" "}
              <small>
                {mustTeachAgain
                  ? "Must be taught again to be recognised"
                  : `From ${count(clipCount, "recording")}`}
              </small>
            </span>
            <IconButton
              icon="microphone"
              label={`Teach more of ${name}`}
              onClick={() => onTeach(name)}
            />
            <IconButton
              icon="close"
              label={`Remove ${name}`}
              onClick={() => action.run(() => remove(name))}
            />
          </li>
        ))}
      </ul>
      <Failure error={action.error} />
    </Card>
  );
}

export function Sounds(): JSX.Element {
  const { client, calendar, revision, pulse, can, changed } = useHousehold();
  const [teaching, setTeaching] = useState<{ name?: string }>();
  const admin = can(v1.Scope.ADMIN);
  const heard = useLoad(
    async (call) => {
      const captured = calendar.range(addDays(calendar.today, 1 - DAYS), calendar.today);
      const [totals, daily] = await Promise.all([
        ifAny(client.memory.countRecords({ facets: [Facet.SOUND] }, call)),
        ifAny(
          client.memory.countRecords(
            { filter: { captured }, facets: [Facet.SOUND, Facet.DAY] },
            call,
          ),
        ),
      ]);
      return (totals?.counts ?? [])
        .filter(({ sound }) => sound)
        .sort((a, b) => ms(b.lastTime) - ms(a.lastTime))
        .map((total) => ({
          total,
          daily: daily?.counts.filter(({ sound }) => sound === total.sound) ?? [],
        }));
    },
    [],
    [revision, pulse],
  );
  return (
    <>
      <Heading title="Sounds" lead="What was heard besides speech.">
        {admin && (
          <button type="button" class="primary" onClick={() => setTeaching({})}>
            <Icon name="microphone" />
            Teach a sound
          </button>
        )}
      </Heading>
      <Loaded from={heard}>
        {(sounds) =>
          sounds.length === 0 ? (
            <Empty icon="sounds" title="No sounds yet">
              <p>
                Sounds appear here once they are heard. Teach it your own doorbell or washing
                machine.
              </p>
            </Empty>
          ) : (
            <Card title="Heard" aside={<small>The last {DAYS} days</small>}>
              <ul class="divided">
                {sounds.map((sound) => (
                  <li key={sound.total.sound}>
                    <Heard {...sound} />
                  </li>
                ))}
              </ul>
            </Card>
          )
        }
      </Loaded>
      {admin && <Taught onTeach={(name) => setTeaching({ name })} />}
      {teaching && (
        <Lesson
          title="Teach a sound"
          name={teaching.name}
          help="Record the sound about three times, with nobody talking."
          action="Teach"
          maxSeconds={10}
          onClose={() => setTeaching(undefined)}
          learn={async (name, clips) => {
            const { quality } = await client.admin.teachSound({ name, clips });
            changed(`Earwitness will recognise ${name} from now on.`);
            return quality;
          }}
        />
      )}
    </>
  );
}
