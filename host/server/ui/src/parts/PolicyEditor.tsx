import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api";
import { sentence } from "../format";
import { useAction, useLoad, useRemembered } from "../hooks";
import type { Decision } from "../records";
import { useWorld } from "../world";
import { Await, Badge, Button, Card, Dialog, Field, Form, Problem, text } from "./kit";
import { EFFECT_TONES } from "./Timeline";

const FILE = "/ui/api/policy/file";
const EXAMPLE = '[[rule]]\neffect = "deny"\napp = "com.example.shop"\nlabel = "Pay*"';

/** A text, and the digest of the file that it was made from. */
interface Draft {
  text: string;
  digest: string;
}

function Trial({ policy }: { policy: string }): VNode {
  const { chosen } = useWorld();
  const [tried, setTried] = useState<{ policy: string; decision: Decision }>();
  const trying = useAction();
  const submit = async (fields: FormData): Promise<void> => {
    setTried(undefined);
    const labels = [text(fields, "label")].filter(Boolean);
    const action = { app: text(fields, "app").trim(), labels, device: chosen || null };
    setTried({
      policy,
      decision: await post("/ui/api/policy/try", {
        text: policy,
        skill: text(fields, "skill").trim(),
        action,
      }),
    });
  };
  const decision = tried?.policy === policy ? tried.decision : undefined;
  return (
    <Card title="Try it">
      <p class="soft">
        See what the text above would say to an action. Nothing is saved, or sent to a phone.
      </p>
      <div onInput={() => setTried(undefined)}>
        <Form action={trying} submit={submit} remember="policy trial">
          <div class="columns three">
            <Field label="Skill">
              <input name="skill" required defaultValue="ui.tap" />
            </Field>
            <Field label="App">
              <input name="app" required placeholder="com.example.shop" />
            </Field>
            <Field label="Label">
              <input name="label" placeholder="Pay now" />
            </Field>
          </div>
          <div class="row">
            <Button action={trying}>Try</Button>
            <span role="status">
              {decision && (
                <>
                  <Badge tone={EFFECT_TONES[decision.effect]}>{decision.effect}</Badge>{" "}
                  {sentence(decision.reason)} <code>{decision.rule}</code>
                </>
              )}
            </span>
          </div>
        </Form>
      </div>
    </Card>
  );
}

function Difference(props: { lines: string; save: () => Promise<void>; close: () => void }): VNode {
  const saving = useAction();
  const kindOf = (line: string): string => ({ "+": "added", "-": "removed" })[line.charAt(0)] ?? "";
  return (
    <Dialog title="Save this change?" close={props.close}>
      <pre>
        {props.lines.split("\n").map((line, place) => (
          <div key={place} class={kindOf(line)}>
            {line}
          </div>
        ))}
      </pre>
      <div class="row">
        <Button action={saving} work={props.save} kind="primary">
          Save
        </Button>
        <span class="soft">It applies from the next action on, and goes into the audit log.</span>
      </div>
      <Problem failure={saving.failure} />
    </Dialog>
  );
}

export function PolicyEditor({ saved }: { saved: () => void }): VNode {
  const file = useLoad<Draft>(FILE);
  const [edited, setEdited] = useRemembered<Draft | undefined>("policy", undefined);
  const [reviewed, setReviewed] = useState<{ draft: Draft; difference: string }>();
  const checking = useAction();
  const [checkedText, setCheckedText] = useState<string>();
  const check = async (draft: Draft): Promise<void> => {
    setCheckedText(draft.text);
    setReviewed({ draft, difference: await post<string>("/ui/api/policy/check", draft) });
  };
  const load = async (): Promise<void> => {
    setEdited(undefined);
    setReviewed(undefined);
    file.reload();
  };
  const save = async (): Promise<void> => {
    await post(FILE, reviewed?.draft);
    saved();
    await load();
  };
  return (
    <Await loaded={file}>
      {(onDisk) => {
        const draft = edited ?? onDisk;
        return (
          <>
            <Card title="Edit the policy">
              <textarea
                class="source"
                aria-label="policy.toml"
                rows={14}
                spellcheck={false}
                placeholder={EXAMPLE}
                value={draft.text}
                onInput={(event) =>
                  setEdited({ digest: draft.digest, text: event.currentTarget.value })
                }
              />
              <div class="row">
                <Button action={checking} off={!edited} work={() => check(draft)} kind="primary">
                  Check and review
                </Button>
                <Button action={checking} work={load}>
                  {edited ? "Discard, and load the file" : "Load the file again"}
                </Button>
              </div>
              {checkedText === draft.text && <Problem failure={checking.failure} />}
            </Card>
            <Trial policy={draft.text} />
            {reviewed && (
              <Difference
                lines={reviewed.difference || "Nothing differs."}
                save={save}
                close={() => setReviewed(undefined)}
              />
            )}
          </>
        );
      }}
    </Await>
  );
}
