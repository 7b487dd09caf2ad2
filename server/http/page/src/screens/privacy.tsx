import { durationFromMs, v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { asCsv, asText, download } from "../lib/export.ts";
import { ifAny, useAction } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { DAY_MS, HOUR_MS } from "../lib/time.ts";
import { period } from "../lib/words.ts";
import { Card, Failure, Heading, Needs } from "../parts/basics.tsx";
import { Select, speakerOptions } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { DISCRETION } from "../parts/privacy-choice.tsx";
import { Forget } from "./forget.tsx";
import { Policy } from "./policy.tsx";

const PAUSES_MS = [HOUR_MS / 4, HOUR_MS, 4 * HOUR_MS, DAY_MS];

function Pause(): JSX.Element {
  const { client, calendar, pausedUntil, changed } = useHousehold();
  const action = useAction();
  const pause = (length: number): Promise<void> =>
    action.run(async () => {
      await client.memory.pauseListening({ duration: durationFromMs(length) });
      changed(length > 0 ? `Paused for ${period(length)}.` : "The pause has ended.");
    });
  return (
    <>
      {pausedUntil > 0 ? (
        <div class="notice">
          <Icon name="pause" />
          <p>Paused until {calendar.whenInline(pausedUntil)}.</p>
          <button type="button" onClick={() => pause(0)}>
            Resume
          </button>
        </div>
      ) : (
        <div class="choices">
          {PAUSES_MS.map((length) => (
            <button key={length} type="button" onClick={() => pause(length)}>
              {period(length)}
            </button>
          ))}
        </div>
      )}
      <Failure error={action.error} />
    </>
  );
}

function Export(): JSX.Element {
  const { client, calendar, speakers } = useHousehold();
  const [speaker, setSpeaker] = useState("");
  const action = useAction();
  const save = (format: typeof asText, extension: string, type: string): Promise<void> =>
    action.run(async () => {
      const records = client.records({ filter: { speakers: speaker ? [speaker] : [] } });
      const parts = await ifAny(format(records, calendar));
      if (!parts) throw new Error("Nothing has been kept so far.");
      download(`earwitness-${calendar.today}.${extension}`, parts, type);
    });
  return (
    <>
      <div class="inline-form">
        <Select
          label="Records of"
          value={speaker}
          onChange={setSpeaker}
          options={[["", "Everyone"], ...speakerOptions(speakers)]}
        />
        <div class="row">
          <button type="button" onClick={() => save(asText, "txt", "text/plain")}>
            <Icon name="download" />
            Text
          </button>
          <button type="button" onClick={() => save(asCsv, "csv", "text/csv")}>
            <Icon name="download" />
            Spreadsheet
          </button>
        </div>
      </div>
      {action.busy && (
        <p class="quiet" role="status">
          Gathering the records…
        </p>
      )}
      <Failure error={action.error} />
    </>
  );
}

export function Privacy(): JSX.Element {
  return (
    <>
      <Heading title="Privacy" lead="You decide what is kept, and what is forgotten." />
      <Card title="Pause listening" lead="Nothing that any microphone hears in a pause is kept.">
        <Needs scope={v1.Scope.WRITE}>
          <Pause />
        </Needs>
      </Card>
      <Card
        title="Forget"
        lead="You will see the records first, and only those that are ticked go."
      >
        <Needs scope={v1.Scope.FORGET}>
          <Forget />
        </Needs>
      </Card>
      <Card title="What is kept" lead="And for how long, from when it was heard.">
        <Needs scope={v1.Scope.ADMIN}>
          <Policy />
        </Needs>
      </Card>
      <Card
        title="Download a copy"
        lead="Every record that you may see. Forgetting does not reach a copy."
      >
        <Export />
      </Card>
      <Card title="Private records">
        <p class="quiet">
          Open any record to make it private. It then counts only for its speaker and the people you
          name, once they say who they are under “I am” or ask aloud. {DISCRETION}
        </p>
      </Card>
    </>
  );
}
