import { v1 } from "earwitness";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Loading } from "../lib/hooks.ts";
import { colourOf, useHousehold } from "../lib/household.ts";
import { explain } from "../lib/words.ts";
import { Icon, type IconName } from "./icon.tsx";

interface Parent {
  children?: ComponentChildren;
}

export function Heading(props: Parent & { title: string; lead?: string }): JSX.Element {
  return (
    <div class="heading">
      <h1>{props.title}</h1>
      {props.children}
      {props.lead && <p class="quiet">{props.lead}</p>}
    </div>
  );
}

export function Card(
  props: Parent & { title: string; lead?: string; aside?: ComponentChildren },
): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="spread">
        <h2 id={id}>{props.title}</h2>
        {props.aside}
      </div>
      {props.lead && <p class="quiet lead">{props.lead}</p>}
      {props.children}
    </section>
  );
}

export function Empty(props: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Failure(props: Parent & { error: unknown }): JSX.Element | null {
  if (!props.error) return null;
  return (
    <div class="notice bad" role="alert">
      <Icon name="warning" />
      <p>{explain(props.error)}</p>
      {props.children}
    </div>
  );
}

export function Waiting({ label = "Loading" }: { label?: string }): JSX.Element {
  return (
    <div class="waiting" role="status" aria-label={label}>
      <span />
      <span />
      <span />
    </div>
  );
}

/** Shows what was loaded, or why it was not. */
export function Loaded<T>(props: {
  from: Loading<T>;
  children: (value: T) => ComponentChildren;
}): ComponentChildren {
  const { value, error, retry } = props.from;
  if (error) {
    return (
      <Failure error={error}>
        <button type="button" onClick={retry}>
          Try again
        </button>
      </Failure>
    );
  }
  return value === undefined ? <Waiting /> : props.children(value);
}

/** All that is on show until the household has loaded. */
export function Gate(props: Parent & { onSignOut?: () => void }): JSX.Element {
  return (
    <main class="gate">
      <img src="icon.svg" alt="" width={56} height={56} />
      <h1>Earwitness</h1>
      {props.children}
      {props.onSignOut && (
        <button type="button" onClick={props.onSignOut}>
          Use another token
        </button>
      )}
    </main>
  );
}

/** Shows its children only if the token has the scope. */
export function Needs(props: Parent & { scope: v1.Scope }): JSX.Element {
  if (useHousehold().can(props.scope)) return <>{props.children}</>;
  const name = v1.Scope[props.scope].toLowerCase().replace("_", " ");
  return (
    <p class="quiet with-icon">
      <Icon name="lock" />
      This needs a token with the “{name}” scope.
    </p>
  );
}

/** A modal dialog, which is open for as long as it is rendered. */
export function Sheet(props: Parent & { title: string; onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it gives the focus back to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={props.onClose}>
      <div class="spread">
        <h2 id={id}>{props.title}</h2>
        <IconButton icon="close" label="Close" onClick={props.onClose} />
      </div>
      {props.children}
    </dialog>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  onClick: () => void;
}): JSX.Element {
  return (
    <button
      type="button"
      class="round"
      aria-label={props.label}
      title={props.label}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

export function Avatar(props: { id?: string; name?: string; icon?: IconName }): JSX.Element {
  const { speakers } = useHousehold();
  const [initial = "?"] = props.name ?? "";
  return (
    <span class={`avatar ${colourOf(speakers, props.id)}`} aria-hidden="true">
      {props.icon ? <Icon name={props.icon} /> : initial.toUpperCase()}
    </span>
  );
}
