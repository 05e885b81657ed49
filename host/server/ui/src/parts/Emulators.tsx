import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, request, url } from "../api";
import { sentence } from "../format";
import { useAction, useLoad } from "../hooks";
import type { Emulator, EmulatorList } from "../records";
import { useWorld } from "../world";
import {
  Await,
  Badge,
  Button,
  Card,
  Confirmation,
  Field,
  FormDialog,
  Problem,
  text,
  type Tone,
} from "./kit";

const PACE = 2000;
/** Each state's tone, and the step out of it. */
const STATES: Record<Emulator["state"], [Tone, string]> = {
  stopped: ["plain", "start"],
  starting: ["busy", "stop"],
  running: ["good", "stop"],
  interrupted: ["bad", "recover"],
};

function One({ emulator, changed }: { emulator: Emulator; changed: () => void }): VNode {
  const [doomed, setDoomed] = useState(false);
  // A start is answered only once Android is up, and a stop must be able to end it.
  const starting = useAction(changed);
  const other = useAction(changed);
  const [path, name, [tone, step]] = [
    url`/v1/emulators/${emulator.id}`,
    emulator.key ?? emulator.id,
    STATES[emulator.state],
  ];
  return (
    <li>
      <span class="what">
        <b>{name}</b>
        <span class="soft">
          {[emulator.template, emulator.connected && "an agent is connected", emulator.problem]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </span>
      <Badge tone={tone}>{sentence(emulator.state)}</Badge>
      <Button action={step === "start" ? starting : other} work={() => post(`${path}/${step}`)}>
        {sentence(step)}
      </Button>
      <button class="button danger" onClick={() => setDoomed(true)}>
        Destroy
      </button>
      <Problem failure={starting.failure ?? other.failure} />
      {doomed && (
        <Confirmation
          title={`Destroy ${name}?`}
          yes="Destroy for good"
          work={() => request(path, { method: "DELETE" }).finally(changed)}
          close={() => setDoomed(false)}
        >
          Its apps and data are deleted, and its tokens revoked. This cannot be undone.
        </Confirmation>
      )}
    </li>
  );
}

export function Emulators(): VNode {
  const { refresh } = useWorld();
  const loaded = useLoad<EmulatorList>("/v1/emulators", PACE);
  const [asking, setAsking] = useState(false);
  const changed = (): void => [loaded.reload, refresh].forEach((reload) => reload());

  const create = async (fields: FormData): Promise<void> => {
    await post("/v1/emulators", {
      key: text(fields, "key") || null,
      template: text(fields, "template") || null,
    });
    changed();
  };
  return (
    <Card
      title="Emulators"
      tools={
        <button class="button" onClick={() => setAsking(true)}>
          New emulator
        </button>
      }
    >
      <Await loaded={loaded}>
        {({ emulators, capacity }) =>
          emulators.length ? (
            <ul class="list">
              {emulators.map((one) => (
                <One key={one.id} emulator={one} changed={changed} />
              ))}
            </ul>
          ) : (
            <p class="soft">
              There is none. Each is a private phone for one agent, and there is room for {capacity}
              .
            </p>
          )
        }
      </Await>
      {asking && (
        <FormDialog
          title="New emulator"
          yes="Create"
          submit={create}
          close={() => setAsking(false)}
        >
          <Field label="Key" hint="An agent gets this phone with: thenar mcp --key KEY">
            <input name="key" required />
          </Field>
          <Field
            label="Template"
            hint="The name of an AVD, or “virtual”, which needs no Android SDK. Empty means the default."
          >
            <input name="template" />
          </Field>
        </FormDialog>
      )}
    </Card>
  );
}
