import { v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { submit, useAction } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { Card, Empty, Failure, Heading, Needs } from "../parts/basics.tsx";
import { DeliveryPlot } from "../parts/delivery-plot.tsx";
import { Check, Select, speakerOptions } from "../parts/fields.tsx";
import { Icon } from "../parts/icon.tsx";
import { describe, Enrolment, LatestWords, NameForm, useMerge } from "./people.tsx";

function Choices({ speaker }: { speaker: v1.Speaker }): JSX.Element {
  const { client, speakers, confirm, changed } = useHousehold();
  const [targetId, setTargetId] = useState("");
  const [enrolling, setEnrolling] = useState(false);
  const action = useAction();
  const merge = useMerge();
  const { id, displayName } = speaker;
  const others = speakers.filter((other) => other.id !== id && !other.optedOut);
  const target = others.find((other) => other.id === targetId);

  const markMedia = async (media: boolean): Promise<void> => {
    const question = {
      title: `Is ${displayName} a television or radio?`,
      detail:
        "What this voice says will count in no answer, and will be kept only as long as Privacy says for TV and radio.",
      action: "Mark it",
    };
    if (media && !(await confirm(question))) return;
    await client.speakers.updateSpeaker({
      speaker: { id, media },
      updateMask: { paths: ["media"] },
    });
    changed(media ? "Marked as a television or radio." : "Marked as a person.");
  };
  const optOut = async (optedOut: boolean): Promise<void> => {
    const question = {
      title: `Opt ${displayName} out?`,
      detail:
        "Everything they said will be forgotten, which cannot be undone. Only their name and voiceprint stay, so that their speech can be dropped.",
      action: "Forget and opt out",
    };
    if (optedOut && !(await confirm(question))) return;
    await client.speakers.updateSpeaker({
      speaker: { id, optedOut },
      updateMask: { paths: ["opted_out"] },
    });
    changed(`${displayName} has opted ${optedOut ? "out" : "back in"}.`);
  };

  return (
    <>
      <NameForm speaker={speaker} label="Name" />
      {others.length > 0 && !speaker.optedOut && (
        <form
          class="inline-form"
          onSubmit={submit(() => target && action.run(() => merge(speaker, target)))}
        >
          <Select
            label="The same person as"
            value={targetId}
            onChange={setTargetId}
            options={[["", "Choose…"], ...speakerOptions(others)]}
          />
          <button type="submit" disabled={!target}>
            Merge…
          </button>
        </form>
      )}
      <div class="divided">
        {!speaker.optedOut && (
          <div class="item">
            <Check
              label="This is a television or radio"
              hint="Its words are no one’s, and count in no answer."
              value={speaker.media}
              onChange={(media) => action.run(() => markMedia(media))}
            />
          </div>
        )}
        {speaker.name && !speaker.media && (
          <div class="item">
            <span class="item-text">
              {speaker.enrolled ? "Enrolled" : "Not enrolled"}
              <small>A recording helps Earwitness to know this voice.</small>
            </span>
            <button type="button" onClick={() => setEnrolling(true)}>
              {speaker.enrolled ? "Enrol again" : "Enrol"}
            </button>
          </div>
        )}
        <div class="item">
          <span class="item-text">
            {speaker.optedOut ? "Opted out" : "Opt out"}
            <small>
              Nothing is kept of a voice that opts out, whenever it is recognised. A short or
              whispered turn may be missed.
            </small>
          </span>
          <button
            type="button"
            class={speaker.optedOut ? "" : "risky"}
            onClick={() => action.run(() => optOut(!speaker.optedOut))}
          >
            {speaker.optedOut ? "Opt back in" : "Opt out…"}
          </button>
        </div>
      </div>
      <Failure error={action.error} />
      {enrolling && <Enrolment name={speaker.name} onClose={() => setEnrolling(false)} />}
    </>
  );
}

export function Person({ id }: { id: string }): JSX.Element {
  const { speakers, calendar } = useHousehold();
  const speaker = speakers.find((known) => known.id === id);
  return (
    <>
      <a class="back with-icon" href="#/people">
        <Icon name="left" />
        All people
      </a>
      <Heading
        title={speaker?.displayName ?? "People"}
        lead={speaker && describe(speaker, calendar)}
      />
      {!speaker && (
        <Empty icon="people" title="This voice is gone">
          <p>It was merged with another, or forgotten.</p>
        </Empty>
      )}
      {speaker && !speaker.optedOut && (
        <Card title="Latest words" aside={<a href={`#/days?speaker=${id}`}>See all</a>}>
          <LatestWords speaker={speaker} limit={3} />
        </Card>
      )}
      {speaker && !speaker.optedOut && !speaker.media && (
        <Card title="How they have sounded">
          <Needs scope={v1.Scope.READ_DELIVERY}>
            <DeliveryPlot speaker={speaker} />
          </Needs>
        </Card>
      )}
      {speaker && (
        <Card title="This voice">
          <Needs scope={v1.Scope.ADMIN}>
            <Choices speaker={speaker} />
          </Needs>
        </Card>
      )}
    </>
  );
}
