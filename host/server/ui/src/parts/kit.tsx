// The pieces that every page is made of.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { sentence } from "../format";
import { type Action, type Loaded, remembered, useAction } from "../hooks";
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

function Candidates({ failure }: { failure: Failure }): VNode {
  const { candidates } = (failure.details ?? {}) as { candidates?: unknown };
  if (!Array.isArray(candidates) || candidates.length === 0) return <></>;
  return (
    <pre aria-label="Candidates" role="note">
      {candidates.join("\n")}
    </pre>
  );
}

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
        <Candidates failure={failure} />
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

function refill(form: HTMLFormElement, values: FormData): void {
  for (const field of form.querySelectorAll<HTMLInputElement>("[name]")) {
    if (field.type === "checkbox") field.checked = values.has(field.name);
    else field.value = text(values, field.name);
  }
}

/** With `remember`, it is as it was left when the person comes back to it. */
export function Form(
  props: Holder & {
    action: Action;
    submit: (fields: FormData) => Promise<unknown>;
    remember?: string;
  },
): VNode {
  const { remember } = props;
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const values = remember && remembered.get(remember);
    if (values instanceof FormData) refill(form.current!, values);
  }, [remember]);
  const keep = (): unknown => remember && remembered.set(remember, new FormData(form.current!));
  const submit = (event: Event): void => {
    event.preventDefault();
    const fields = new FormData(form.current!);
    props.action.run(() => props.submit(fields));
  };
  return (
    <form ref={form} class="stack" autocomplete="off" onInput={keep} onSubmit={submit}>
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

/** Asks before something that cannot be undone, and closes once that is done. */
export function Confirmation(
  props: Holder & { title: string; yes: string; work: () => Promise<unknown>; close: () => void },
): VNode {
  const action = useAction();
  return (
    <Dialog title={props.title} close={props.close}>
      <p>{props.children}</p>
      <div class="row">
        <Button action={action} work={() => props.work().then(props.close)} kind="danger">
          {props.yes}
        </Button>
      </div>
      <Problem failure={action.failure} />
    </Dialog>
  );
}

/** A form that closes once it has been taken. Its error goes with it. */
export function FormDialog(
  props: Holder & {
    title: string;
    yes: string;
    submit: (fields: FormData) => Promise<unknown>;
    close: () => void;
  },
): VNode {
  const action = useAction();
  return (
    <Dialog title={props.title} close={props.close}>
      <Form action={action} submit={(fields) => props.submit(fields).then(props.close)}>
        {props.children}
        <div class="row">
          <Button action={action} kind="primary">
            {props.yes}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

export const Search = (props: {
  about: string;
  value: string;
  change: (value: string) => void;
}): VNode => (
  <input
    class="wide"
    type="search"
    aria-label="Search"
    placeholder={props.about}
    value={props.value}
    onInput={(event) => props.change(event.currentTarget.value)}
  />
);
