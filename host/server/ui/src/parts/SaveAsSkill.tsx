import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api";
import { counted } from "../format";
import { useAction } from "../hooks";
import { Badge, Button, Dialog, Field, Form, text } from "./kit";
import { Consent, type Source } from "./Review";

interface Learned {
  name: string;
  folder: string;
  skill: string;
  steps: number;
  notes: string[];
  passed: boolean;
  problems: string[];
  manifest: string;
}

export function SaveAsSkill({ task, close }: { task: string; close: () => void }): VNode {
  const [learned, setLearned] = useState<Learned>();
  const [source, setSource] = useState<Source>();
  const learning = useAction();
  const learn = async (fields: FormData): Promise<void> => {
    const name = text(fields, "name");
    setLearned({ ...(await post<Learned>("/ui/api/learn", { task, name })), name });
  };
  if (source) return <Consent source={source} close={close} />;
  return (
    <Dialog title="Save as skill" close={close}>
      {learned ? (
        <>
          <p>
            <Badge tone={learned.passed ? "good" : "bad"}>
              {learned.passed ? "Its test passes" : "Its test fails"}
            </Badge>{" "}
            <b>{learned.skill}</b> has {counted(learned.steps, "step")}. It is in{" "}
            <code>{learned.folder}</code>.
          </p>
          <pre>{learned.manifest}</pre>
          {[...learned.problems, ...learned.notes].map((note) => (
            <p class="soft" key={note}>
              {note}
            </p>
          ))}
          <div class="row">
            <button class="button primary" onClick={() => setSource({ learned: learned.name })}>
              Review and install
            </button>
            <span class="soft">Or do that later, from Skills.</span>
          </div>
        </>
      ) : (
        <Form action={learning} submit={learn}>
          <p>
            This makes a flow of the task's actions, which runs with no model, and tests it on the
            task's own screens.
          </p>
          <Field label="Name" hint="Small letters, digits and hyphens">
            <input name="name" required pattern="[a-z0-9\-]{1,50}" />
          </Field>
          <div class="row">
            <Button action={learning} kind="primary">
              Save
            </Button>
          </div>
        </Form>
      )}
    </Dialog>
  );
}
