import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api";
import { lines } from "../format";
import { useAction, useLoad } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import { Await, Button, Card, Field, Form, Page, text } from "../parts/kit";
import { Allowed } from "../parts/Review";
import { inputOf, SchemaFields } from "../parts/SchemaForm";
import { Live } from "../parts/Screen";
import type { Draft, Skill, Task } from "../records";
import { go, taskLink } from "../world";

async function start(
  device: string,
  skill: string,
  input: object,
  fields: FormData,
): Promise<void> {
  const [expect, evidence] = [lines(text(fields, "expect")), fields.has("evidence")];
  go(taskLink((await post<Task>("/v1/tasks", { device, skill, input, expect, evidence })).id));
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

function Confirm({ device, draft }: { device: string; draft: Draft }): VNode {
  const starting = useAction();
  const submit = (fields: FormData): Promise<void> => {
    const input = {
      goal: text(fields, "goal"),
      app: text(fields, "app") || undefined,
      activity: draft.acceptance.activity ?? undefined,
    };
    return start(device, "agent.run", input, fields);
  };
  return (
    <div class="inset" role="group" aria-label="Draft">
      <Form action={starting} submit={submit}>
        <p>
          <b>The draft</b>{" "}
          <span class="soft">
            was written by {draft.model ?? "rules, with no model"}. Nothing has run yet.
          </span>
        </p>
        <Field label="Exact goal">
          <input name="goal" required defaultValue={draft.goal} />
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
            Confirm and run
          </Button>
        </div>
      </Form>
    </div>
  );
}

function Goal({ device }: { device: string }): VNode {
  const [draft, setDraft] = useState<Draft>();
  const drafting = useAction();
  const submit = async (fields: FormData): Promise<void> => {
    setDraft(undefined);
    setDraft(await post<Draft>("/v1/goals/compile", { goal: text(fields, "goal") }));
  };
  return (
    <Card title="A goal in plain words">
      <Form action={drafting} submit={submit}>
        <div class="row">
          <input
            class="wide"
            name="goal"
            aria-label="Goal"
            required
            maxLength={2000}
            placeholder="Turn on dark theme"
          />
          <Button action={drafting} kind={draft ? undefined : "primary"}>
            {drafting.busy ? "Drafting…" : "Draft it"}
          </Button>
        </div>
      </Form>
      {draft && <Confirm device={device} draft={draft} />}
    </Card>
  );
}

function OneSkill({ device, skill }: { device: string; skill: Skill }): VNode {
  const [starting, schema] = [useAction(), skill.input ?? {}];
  return (
    <Form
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
  const [name, setName] = useState(first);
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
              <option key={one.name}>{one.name}</option>
            ))}
          </select>
        )}
      </Await>
      {skill && <OneSkill key={name} device={device} skill={skill} />}
    </Card>
  );
}

export const Run = ({ skill }: { skill: string }): VNode => (
  <Page
    title="Run"
    about="Policy judges each action, and asks you before one that pays, sends or deletes."
    tools={<DevicePicker />}
  >
    <OnDevice>
      {(device) => (
        <div class="beside form-first">
          <div class="stack">
            <Goal device={device} />
            <Skills key={skill} device={device} first={skill} />
          </div>
          <Live device={device} />
        </div>
      )}
    </OnDevice>
  </Page>
);
