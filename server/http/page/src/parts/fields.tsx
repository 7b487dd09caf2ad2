import type { v1 } from "earwitness";
import type { JSX } from "preact";
import { useId } from "preact/hooks";

interface Control<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

export function Input(
  props: Control<string> & { type?: string; placeholder?: string; optional?: boolean },
): JSX.Element {
  return (
    <label class="field">
      <span>{props.label}</span>
      <input
        type={props.type ?? "text"}
        value={props.value}
        placeholder={props.placeholder}
        required={!props.optional}
        autocomplete="off"
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </label>
  );
}

export function TextArea(props: Control<string> & { placeholder?: string }): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <textarea
        id={id}
        rows={3}
        value={props.value}
        placeholder={props.placeholder}
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </div>
  );
}

export type Option = [value: string, label: string];

export function speakerOptions(speakers: v1.Speaker[]): Option[] {
  return speakers.map((speaker) => [speaker.id, speaker.displayName]);
}

export function Select(props: Control<string> & { options: Option[]; hint?: string }): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{props.label}</label>
        {props.hint && <small id={`${id}-hint`}>{props.hint}</small>}
      </div>
      <select
        id={id}
        aria-describedby={props.hint && `${id}-hint`}
        value={props.value}
        onChange={(event) => props.onChange(event.currentTarget.value)}
      >
        {props.options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Check(props: Control<boolean> & { hint?: string }): JSX.Element {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.value}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <span>
        {props.label}
        {props.hint && <small>{props.hint}</small>}
      </span>
    </label>
  );
}

/** A few choices side by side, of which one is taken. */
export function Segments(props: Control<string> & { options: Option[] }): JSX.Element {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          {label}
        </label>
      ))}
    </div>
  );
}
