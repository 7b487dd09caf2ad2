import { Code, v1 } from "earwitness";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { submit, unless, useAction } from "../lib/hooks.ts";
import { useHousehold } from "../lib/household.ts";
import { ms } from "../lib/time.ts";
import { count, isSound } from "../lib/words.ts";
import { Failure, Sheet } from "../parts/basics.tsx";
import { Input, Select, speakerOptions, TextArea } from "../parts/fields.tsx";
import { PrivacyChoice } from "../parts/privacy-choice.tsx";
import { PlayButton, Quote } from "../parts/records.tsx";

const SOMEONE_NEW = "new";

/** One record, to correct, make private or forget. */
export function RecordSheet(props: { record: v1.Record; onClose: () => void }): JSX.Element {
  const { record, onClose } = props;
  const { client, calendar, speakers, can, changed, confirm } = useHousehold();
  const { id } = record;
  const [text, setText] = useState(record.text);
  const [speaker, setSpeaker] = useState(record.speaker?.id ?? "");
  const [newName, setNewName] = useState("");
  const [people, setPeople] = useState(record.privacy?.people);
  const action = useAction();
  const corrects = can(v1.Scope.ADMIN) && !isSound(record);
  const hides = can(v1.Scope.WRITE);
  const paths = [
    ...(text.trim() === record.text.trim() ? [] : ["text"]),
    ...(JSON.stringify(people) === JSON.stringify(record.privacy?.people) ? [] : ["privacy"]),
  ];
  const reassigned = speaker !== (record.speaker?.id ?? "");

  const save = async (): Promise<void> => {
    if (paths.includes("text") && !text.trim()) {
      throw new Error("The words cannot be empty. To remove them, forget the record.");
    }
    if (people?.length === 0 && !speaker) throw new Error("Choose who may see it.");
    if (speaker === SOMEONE_NEW && !newName.trim()) throw new Error("Give the person’s name.");
    const reassign = async (): Promise<unknown> =>
      reassigned &&
      client.speakers.reassignRecords({
        recordIds: [id],
        speaker: speaker === SOMEONE_NEW ? newName.trim() : speaker,
      });
    const update = async (): Promise<unknown> =>
      paths.length > 0 &&
      client.memory.updateRecord({
        record: { id, text: text.trim(), privacy: people && { people } },
        updateMask: { paths },
      });
    // Whichever may hide the record from the person who is looking comes last.
    for (const step of record.privacy ? [update, reassign] : [reassign, update]) await step();
    const seen = await unless(client.memory.getRecord({ id }), Code.NotFound);
    onClose();
    changed(seen ? "Saved." : "Saved. It is private, so it is now hidden from this view.");
  };

  const forget = async (): Promise<void> => {
    const target = { recordIds: [id] };
    const { recordCount, confirmation } = await client.memory.forget({ target });
    const replies =
      recordCount > 1 ? `, with ${count(recordCount - 1, "reply", "replies")} to it` : "";
    const agreed = await confirm({
      title: "Forget this record?",
      detail: `It will be gone for everyone${replies}. This cannot be undone.`,
      action: "Forget",
    });
    if (!agreed) return;
    await client.memory.forget({ target, confirmation });
    onClose();
    changed("Forgotten.");
  };

  return (
    <Sheet title="Record" onClose={onClose}>
      <div class="inset featured">
        <Quote record={record} />
        {record.hasAudio && can(v1.Scope.READ_DELIVERY) && <PlayButton record={record} />}
      </div>
      <p class="quiet small">
        {record.device && `From ${record.device}. `}
        <a href={`#/days/${calendar.dayOf(ms(record.captureTime))}`} onClick={onClose}>
          See that day
        </a>
      </p>
      <form class="stack" onSubmit={submit(() => action.run(save))}>
        {corrects && <TextArea label="Words" value={text} onChange={setText} />}
        {corrects && record.role === v1.Role.PERSON && (
          <Select
            label="Speaker"
            value={speaker}
            onChange={setSpeaker}
            options={[
              ["", "Not known"],
              ...speakerOptions(speakers.filter((known) => !known.optedOut)),
              [SOMEONE_NEW, "Someone new…"],
            ]}
          />
        )}
        {speaker === SOMEONE_NEW && <Input label="Name" value={newName} onChange={setNewName} />}
        {hides && <PrivacyChoice speakerId={speaker} value={people} onChange={setPeople} />}
        <Failure error={action.error} />
        <div class="spread">
          {can(v1.Scope.FORGET) && (
            <button type="button" class="risky" onClick={() => action.run(forget)}>
              Forget…
            </button>
          )}
          {hides && (
            <button type="submit" class="primary" disabled={paths.length === 0 && !reassigned}>
              Save
            </button>
          )}
        </div>
      </form>
    </Sheet>
  );
}
