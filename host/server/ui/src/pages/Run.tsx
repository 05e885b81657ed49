import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { post, postOnce } from "../api";
import { lines } from "../format";
import { remembered, useAction, useLoad, useRemembered } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import { Await, Button, Card, Field, Form, Page, Problem, text } from "../parts/kit";
import { Allowed } from "../parts/Review";
import { inputOf, SchemaFields } from "../parts/SchemaForm";
import { Live } from "../parts/Live";
import type { Draft, Skill, Task } from "../records";
import { go, taskLink } from "../world";

async function start(
  device: string,
  skill: string,
  input: object,
  fields: FormData,
): Promise<void> {
  const [expect, evidence] = [lines(text(fields, "expect")), fields.has("evidence")];
  go(taskLink((await postOnce<Task>("/v1/tasks", { device, skill, input, expect, evidence })).id));
}

const Ending = ({ expect = [] }: { expect?: string[] }): VNode => (
  <>
    <Field
      label="Must show at the end"
      hint="Targets, one on each line. The host checks them on a fresh screen."
    >
      <textarea name="expect" rows={2} defaultValue={expect.join("\n")} />
    </Field>
    <label class="row">
      <input type="checkbox" name="evidence" defaultChecked /> Keep a screenshot of each step, which
      takes a little longer
    </label>
  </>
);

const DRAFT_FORM = "draft form";

/** A draft's conditions are for its own goal, so an edited goal is drafted again. */
function Confirm({
  device,
  draft,
  redraft,
}: {
  device: string;
  draft: Draft;
  redraft: (goal: string) => Promise<void>;
}): VNode {
  const starting = useAction();
  const [goal, setGoal] = useState(draft.goal);
  const submit = (fields: FormData): Promise<void> => {
    if (text(fields, "goal") !== draft.goal) return redraft(text(fields, "goal"));
    const input = {
      goal: text(fields, "goal"),
      app: text(fields, "app") || undefined,
      activity: draft.acceptance.activity ?? undefined,
    };
    return start(device, "agent.run", input, fields);
  };
  return (
    <div class="inset" role="group" aria-label="Draft">
      <Form action={starting} submit={submit} remember={DRAFT_FORM}>
        <p>
          <b>The draft</b>{" "}
          <span class="soft">
            was written by {draft.model ?? "rules, with no model"}. Nothing has run yet.
          </span>
        </p>
        <Field label="Exact goal">
          <input
            name="goal"
            required
            defaultValue={draft.goal}
            onInput={(event) => setGoal(event.currentTarget.value)}
          />
        </Field>
        {draft.assumptions.map((assumption) => (
          <p class="soft" key={assumption}>
            Assumed: {assumption}
          </p>
        ))}
        <Field label="App in front at the end">
          <input name="app" defaultValue={draft.acceptance.app ?? ""} />
        </Field>
        <Ending expect={draft.acceptance.expect} />
        <div class="row">
          <Button action={starting} kind="primary">
            {goal === draft.goal ? "Confirm and run" : "Draft it again"}
          </Button>
        </div>
      </Form>
    </div>
  );
}

function Goal({ device }: { device: string }): VNode {
  const [draft, setDraft] = useRemembered<Draft | undefined>("draft", undefined);
  const drafting = useAction();
  const edits = useRef(0);
  const discard = (): void => {
    edits.current += 1;
    setDraft(undefined);
    remembered.delete(DRAFT_FORM);
  };
  const write = async (goal: string): Promise<void> => {
    discard();
    const edit = edits.current;
    const written = await post<Draft>("/v1/goals/compile", { goal });
    if (edit === edits.current) setDraft(written);
  };
  const redraft = async (goal: string): Promise<void> => drafting.run(() => write(goal));
  return (
    <Card title="A goal in plain words">
      <Form action={drafting} submit={(fields) => write(text(fields, "goal"))} remember="goal">
        <div class="row">
          <input
            class="wide"
            name="goal"
            aria-label="Goal"
            required
            maxLength={2000}
            placeholder="Turn on dark theme"
            onInput={discard}
          />
          <Button action={drafting} kind={draft ? undefined : "primary"}>
            {drafting.busy ? "Drafting…" : "Draft it"}
          </Button>
        </div>
      </Form>
      {draft && <Confirm device={device} draft={draft} redraft={redraft} />}
    </Card>
  );
}

function OneSkill({ device, skill }: { device: string; skill: Skill }): VNode {
  const [starting, schema] = [useAction(), skill.input ?? {}];
  return (
    <Form
      remember={`run ${skill.name}`}
      action={starting}
      submit={async (fields) => start(device, skill.name, inputOf(schema, fields), fields)}
    >
      <div class="inset">
        <p>{skill.description}</p>
        <Allowed skill={skill} />
      </div>
      <SchemaFields schema={schema} />
      <Ending />
      <div class="row">
        <Button action={starting} kind="primary">
          Run {skill.name}
        </Button>
      </div>
    </Form>
  );
}

function Skills({ device, first }: { device: string; first: string }): VNode {
  const [name, setName] = useRemembered(`skill ${first}`, first);
  const loaded = useLoad<Skill[]>("/ui/api/skills");
  const skill = loaded.data?.find((one) => one.name === name);
  return (
    <Card title="Or one skill">
      <Await loaded={loaded}>
        {(skills) => (
          <select
            aria-label="Skill"
            value={name}
            onChange={(event) => setName(event.currentTarget.value)}
          >
            <option value="">Choose a skill</option>
            {skills.map((one) => (
              <option key={one.name} value={one.name} disabled={one.revoked !== null}>
                {one.name}
                {one.revoked && " (revoked)"}
              </option>
            ))}
          </select>
        )}
      </Await>
      {skill?.revoked && <Problem failure={{ code: "REVOKED", message: skill.revoked }} />}
      {skill && !skill.revoked && <OneSkill key={name} device={device} skill={skill} />}
    </Card>
  );
}

export const Run = ({ skill }: { skill: string }): VNode => (
  <Page
    title="Run"
    about="Policy judges each action, and asks you before one that pays, sends or deletes."
    tools={<DevicePicker offersAny />}
  >
    <OnDevice takesAny>
      {(device) => (
        <div class="beside form-first">
          <div class="stack">
            <Goal device={device} />
            <Skills key={skill} device={device} first={skill} />
          </div>
          {device !== "any" && <Live device={device} />}
        </div>
      )}
    </OnDevice>
  </Page>
);
