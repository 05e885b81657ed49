// The pieces that every page is made of.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { sentence } from "../format";
import type { Action, Loaded } from "../hooks";
import type { Failure } from "../records";
import { Icon } from "./Icon";

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

interface Holder {
  children?: ComponentChildren;
}

export function Page(
  props: Holder & { title: string; about?: ComponentChildren; tools?: ComponentChildren },
): VNode {
  return (
    <>
      <div class="heading">
        <div>
          <h1>{props.title}</h1>
          <p class="soft">{props.about}</p>
        </div>
        <div class="row">{props.tools}</div>
      </div>
      {props.children}
    </>
  );
}

export function Card(
  props: Holder & { title?: string; tools?: ComponentChildren; tone?: Tone },
): VNode {
  return (
    <section class={`card ${props.tone ?? ""}`} aria-label={props.title}>
      {props.title && (
        <div class="heading">
          <h2>{props.title}</h2>
          <div class="row">{props.tools}</div>
        </div>
      )}
      {props.children}
    </section>
  );
}

export const Empty = (props: Holder & { title: string }): VNode => (
  <div class="empty">
    <b>{props.title}</b>
    {props.children}
  </div>
);

export const Badge = (props: Holder & { tone: Tone }): VNode => (
  <span class={`badge ${props.tone}`}>{props.children}</span>
);

export const Mark = (props: { tone: Tone; label: string }): VNode => (
  <span class={`mark ${props.tone}`} role="img" aria-label={props.label}>
    <Icon name={props.tone} />
  </span>
);

export const Problem = ({ failure }: { failure?: Failure | null }): VNode => (
  <>
    {failure && (
      <div class="problem" role="alert">
        <p>
          {sentence(failure.message)} <code>{failure.code}</code>
        </p>
        {failure.outcome === "unknown" && (
          <p>It is not known whether this took effect. It was not sent again.</p>
        )}
        {failure.hint && <p class="soft">{failure.hint}</p>}
      </div>
    )}
  </>
);

export function Await<T>({
  loaded,
  children,
}: {
  loaded: Loaded<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  return (
    <>
      <Problem failure={loaded.failure} />
      {loaded.data === undefined
        ? !loaded.failure && <p class="soft loading">Loading…</p>
        : children(loaded.data)}
    </>
  );
}

type ButtonProps = Holder & {
  action: Action;
  kind?: "primary" | "danger";
  off?: boolean;
  label?: string;
};

/** With no `work`, it submits its form. It keeps the focus while it is busy, which a disabled one would lose. */
export function Button({
  action,
  work,
  kind,
  off,
  label,
  children,
}: ButtonProps & { work?: () => Promise<unknown> }): VNode {
  const click = (event: Event): void => (off ? event.preventDefault() : work && action.run(work));
  return (
    <button
      type={work ? "button" : "submit"}
      class={`button ${kind ?? ""}`}
      aria-label={label}
      aria-disabled={off || action.busy}
      onClick={click}
    >
      {children}
    </button>
  );
}

export function Form(
  props: Holder & { action: Action; submit: (fields: FormData) => Promise<unknown> },
): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    props.action.run(() => props.submit(fields));
  };
  return (
    <form class="stack" autocomplete="off" onSubmit={submit}>
      {props.children}
      <Problem failure={props.action.failure} />
    </form>
  );
}

export const text = (fields: FormData, name: string): string => String(fields.get(name) ?? "");

export const Field = (props: Holder & { label: string; hint?: string }): VNode => (
  <label class="field">
    <span>{props.label}</span>
    {props.children}
    {props.hint && <small class="soft">{props.hint}</small>}
  </label>
);

/** Rows with no value are left out. */
export const Facts = ({ rows }: { rows: [string, ComponentChildren][] }): VNode => (
  <dl class="facts">
    {rows
      .filter(([, value]) => value)
      .map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

/** At a narrow width each row becomes a block, with the headings beside its cells. */
export const Table = ({
  headings,
  rows,
}: {
  headings: string[];
  rows: ComponentChildren[][];
}): VNode => (
  <table>
    <thead>
      <tr>
        {headings.map((heading) => (
          <th key={heading}>{heading}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((cells, row) => (
        <tr key={row}>
          {cells.map((cell, column) => (
            <td key={column} data-heading={headings[column]}>
              {cell}
            </td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

/** Moves through a list whose pages each name the next. `trail` holds those gone through. */
export function Pager({
  trail,
  next,
  move,
}: {
  trail: string[];
  next: string | null;
  move: (trail: string[]) => void;
}): VNode {
  return (
    <div class="row">
      {trail.length > 0 && (
        <button class="button" onClick={() => move(trail.slice(0, -1))}>
          Newer
        </button>
      )}
      {next && (
        <button class="button" onClick={() => move([...trail, next])}>
          Older
        </button>
      )}
    </div>
  );
}

export function Dialog(props: Holder & { title: string; close: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.close}>
      <div class="stack">
        <div class="heading">
          <h2>{props.title}</h2>
          <button class="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </div>
        {props.children}
      </div>
    </dialog>
  );
}
