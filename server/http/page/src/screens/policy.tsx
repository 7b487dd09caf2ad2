import { Code, durationFromMs, durationMs, v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ifAny, submit, unless, useAction, useLoad } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { DAY_MS } from "../lib/time.ts";
import { list, period } from "../lib/words.ts";
import { Failure, Loaded } from "../parts/basics.tsx";
import { Check, type Option, Select } from "../parts/fields.tsx";

const PARTS = [
  ["words", "Words", "What was said or typed"],
  ["speaker", "Who spoke", "With a voiceprint for each record"],
  ["delivery", "How it sounded", "Such as whispered or shouted"],
  ["sound", "Sounds", "What else could be heard"],
  ["audio", "The audio itself", "So that it can be played"],
  ["mediaRecords", "TV and radio", "Whole records"],
  ["soundRecords", "Sounds with no speech", "Whole records"],
] as const;
type Part = (typeof PARTS)[number][0];

const PERIODS_MS = [1, 7, 30, 90, 365].map((days) => days * DAY_MS);

/** 0 is never, and Infinity for ever. */
function keptMs(retention: v1.Retention | undefined): number {
  if (retention?.off) return 0;
  return retention?.period ? durationMs(retention.period) : Infinity;
}

function options(current: number): Option[] {
  return [...new Set([0, ...PERIODS_MS, Infinity, current])]
    .sort((a, b) => a - b)
    .map((ms) => [String(ms), ms === 0 ? "Not kept" : ms === Infinity ? "For ever" : period(ms)]);
}

function PolicyForm({ policy }: { policy: v1.Policy | undefined }): JSX.Element {
  const { client, status, confirm, changed } = useHousehold();
  const [periods, setPeriods] = useState<Partial<Record<Part, number>>>({});
  const [switches, setSwitches] = useState<{ enrolledOnly?: boolean; declineLlm?: boolean }>({});
  const action = useAction();
  const now = { ...policy, ...switches };

  const save = async (): Promise<void> => {
    const shorter = PARTS.filter(([part]) => (periods[part] ?? Infinity) < keptMs(policy?.[part]));
    const question = {
      title: "Apply this to the past too?",
      detail: `Whatever is older than the new limit will be removed now, for ${list(shorter.map(([, name]) => `“${name}”`))}. This cannot be undone.`,
      action: "Save and remove",
    };
    if (shorter.length > 0 && !(await confirm(question))) return;
    const retentions = Object.entries(periods).map(([part, ms]) => [
      part,
      { off: ms === 0, period: ms > 0 && ms < Infinity ? durationFromMs(ms) : undefined },
    ]);
    const changes = { ...Object.fromEntries(retentions), ...switches };
    const paths = Object.keys(changes).map(
      (part) => `policy.${v1.PolicySchema.field[part as Part].name}`,
    );
    await client.admin.updateSpace({
      space: { name: client.space, policy: changes },
      updateMask: { paths },
    });
    changed("Saved.");
  };

  return (
    <form class="stack" onSubmit={submit(() => action.run(save))}>
      <div class="settings divided">
        {PARTS.map(([part, label, hint]) => (
          <Select
            key={part}
            label={label}
            hint={hint}
            value={String(periods[part] ?? keptMs(policy?.[part]))}
            options={options(keptMs(policy?.[part]))}
            onChange={(ms) => setPeriods({ ...periods, [part]: Number(ms) })}
          />
        ))}
      </div>
      <Check
        label="Keep only the people who have a name"
        hint="New speech of guests and other unknown voices is dropped."
        value={now.enrolledOnly ?? false}
        onChange={(enrolledOnly) => setSwitches({ ...switches, enrolledOnly })}
      />
      {status.llmUrl && (
        <Check
          label="Send nothing to the language model"
          hint={`Otherwise a question and its evidence may go to ${status.llmUrl}.`}
          value={now.declineLlm ?? false}
          onChange={(declineLlm) => setSwitches({ ...switches, declineLlm })}
        />
      )}
      <Failure error={action.error} />
      <div class="row end">
        <button
          type="submit"
          class="primary"
          disabled={Object.keys({ ...periods, ...switches }).length === 0}
        >
          Save changes
        </button>
      </div>
    </form>
  );
}

/** What is kept, and for how long. It can be set before the first word is heard. */
export function Policy(): JSX.Element {
  const { client, calendar, revision, changed } = useHousehold();
  const action = useAction();
  const space = useLoad(
    async (call) => (await ifAny(client.admin.getSpace({}, call))) ?? null,
    [],
    [revision],
  );
  const create = async (): Promise<void> => {
    const request = { space: { name: client.space, timeZone: calendar.zone } };
    await unless(client.admin.createSpace(request), Code.AlreadyExists);
    changed();
  };
  return (
    <Loaded from={space}>
      {(reply) => {
        const policy = reply?.space?.policy;
        if (!reply) {
          return (
            <>
              <div class="spread">
                <p>Nothing has been kept so far.</p>
                <button type="button" onClick={() => action.run(create)}>
                  Choose what to keep
                </button>
              </div>
              <Failure error={action.error} />
            </>
          );
        }
        // A policy that has changed gets a fresh form.
        const key = [
          ...PARTS.map(([part]) => keptMs(policy?.[part])),
          policy?.enrolledOnly,
          policy?.declineLlm,
        ];
        return <PolicyForm key={key.join()} policy={policy} />;
      }}
    </Loaded>
  );
}
