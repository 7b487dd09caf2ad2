import type { JSX } from "preact";
import { useHousehold } from "../lib/household.ts";
import { Check } from "./fields.tsx";

export const DISCRETION =
  "This is discretion, not security: anyone can say that they are someone else. " +
  "A token for one person makes it binding.";

/** `value` names who may see a private record beside its speaker. Undefined: it is not private. */
export function PrivacyChoice(props: {
  speakerId: string;
  value: string[] | undefined;
  onChange: (value: string[] | undefined) => void;
}): JSX.Element {
  const { people, speakers } = useHousehold();
  const { value, onChange } = props;
  const speaker = speakers.find(({ id }) => id === props.speakerId);
  const others = people.filter((person) => person !== speaker).map((person) => person.displayName);
  return (
    <div class="stack tight">
      <Check
        label="Private"
        hint="Leave it out of everyone else’s answers, days and searches."
        value={value !== undefined}
        onChange={(on) => onChange(on ? [] : undefined)}
      />
      {value && (
        <fieldset class="inset">
          <legend>
            {speaker ? `Who may see it, besides ${speaker.displayName}` : "Who may see it"}
          </legend>
          <div class="row">
            {[...new Set([...others, ...value])].map((name) => (
              <Check
                key={name}
                label={name}
                value={value.includes(name)}
                onChange={(on) => onChange(on ? [...value, name] : value.filter((v) => v !== name))}
              />
            ))}
          </div>
          <small>{DISCRETION}</small>
        </fieldset>
      )}
    </div>
  );
}
