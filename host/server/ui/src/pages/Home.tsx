import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, query } from "../api";
import { gist, sentence } from "../format";
import { useAction, useLoad } from "../hooks";
import { Demo, type Scene } from "../parts/Demo";
import { Emulators } from "../parts/Emulators";
import { Await, Badge, Button, Card, Facts, Mark, Page, Problem } from "../parts/kit";
import { Verdict } from "../parts/Timeline";
import type { ProviderStatus, Readiness } from "../records";
import { taskLink, useWorld } from "../world";

const HEALTH = { problem: "bad", warning: "warn", ok: "good" } as const;
const NAMES: Record<string, string> = { ocr: "OCR", adb: "adb" };

function Ready(): VNode {
  const loaded = useLoad<Readiness>(`/v1/readiness?${query({ device: useWorld().chosen })}`);
  const order = Object.keys(HEALTH);
  const tools = (
    <>
      {loaded.data && (
        <Badge tone={loaded.data.ready ? "good" : "bad"}>
          {loaded.data.ready ? "Ready" : "Not ready"}
        </Badge>
      )}
      <button class="button" onClick={loaded.reload}>
        Check again
      </button>
    </>
  );
  return (
    <Card title="Readiness" tools={tools}>
      <Await loaded={loaded}>
        {({ findings }) => (
          <ul class="list">
            {findings
              .toSorted((one, other) => order.indexOf(one.health) - order.indexOf(other.health))
              .map(({ name, health, detail, fix }, place) => (
                <li key={place}>
                  <Mark tone={HEALTH[health]} label={health} />
                  <span class="what">
                    <span>
                      <b>{NAMES[name] ?? sentence(name)}</b> · {detail}
                    </span>
                    {fix && <span class="soft">{fix}</span>}
                  </span>
                </li>
              ))}
          </ul>
        )}
      </Await>
    </Card>
  );
}

function Devices(): VNode {
  const { devices, chosen, choose, lab } = useWorld();
  return (
    <Card title="Devices">
      <ul class="list">
        {devices.map(({ id, key, model, state, problem, labels, busy }) => (
          <li key={id}>
            <span class="what">
              <b>{key ?? model ?? id}</b>
              <span class="soft">
                {id}
                {state !== "device" && ` · ${state}`}
                {labels?.["api"] && ` · API ${labels["api"]}`}
                {busy && " · busy"}
              </span>
              {problem && (
                <span class="soft">
                  {sentence(problem.message)}. {problem.hint}
                </span>
              )}
            </span>
            {id === chosen ? (
              <Badge tone="good">In use here</Badge>
            ) : (
              <button class="button" aria-label={`Use ${key ?? id}`} onClick={() => choose(id)}>
                Use
              </button>
            )}
          </li>
        ))}
      </ul>
      {lab && devices.length === 0 && (
        <p class="soft">
          The lab has no phone. On a machine that has one, run <code>thenar lab node</code>.
        </p>
      )}
      {!lab && devices.length === 1 && (
        <p class="soft">
          No real phone is attached. Plug one in with USB debugging on, and it appears here.
        </p>
      )}
    </Card>
  );
}

function Model(): VNode {
  const loaded = useLoad<ProviderStatus>("/v1/model-provider/status");
  const state = loaded.data;
  const badge = state?.configured ? (
    <Badge tone={state.reachable ? "good" : "bad"}>
      {state.reachable ? "Answers" : "Does not answer"}
    </Badge>
  ) : (
    <Badge tone="plain">None</Badge>
  );
  return (
    <Card title="Model" tools={state && badge}>
      <Await loaded={loaded}>
        {({ configured, model, base_url, error }) => (
          <>
            {configured ? (
              <Facts
                rows={[
                  ["Name", model],
                  ["Address", base_url],
                ]}
              />
            ) : (
              <p class="soft">
                Goals go to simple rules, which open apps and Settings pages and set switches. For
                any other goal, set <code>THENAR_MODEL</code> and <code>THENAR_MODEL_BASE_URL</code>
                .
              </p>
            )}
            <Problem failure={error} />
          </>
        )}
      </Await>
    </Card>
  );
}

function Now(): VNode {
  const { tasks, callerName, deviceName } = useWorld();
  return (
    <Card title="Running now">
      {tasks.length === 0 && (
        <p class="soft">No task is running. Those of your agents appear here too.</p>
      )}
      <ul class="list">
        {tasks.map((task) => (
          <li key={task.id}>
            <span class="what">
              <a href={taskLink(task.id)}>{task.skill}</a>
              <span class="soft">
                {[gist(task), deviceName(task.device), callerName(task.caller)]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </span>
            <Verdict task={task} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Home(): VNode {
  const [scenes, setScenes] = useState<Scene[]>();
  const showing = useAction();
  const { lab } = useWorld();
  const tools = (
    <Button
      action={showing}
      work={() => post<Scene[]>("/ui/api/demo").then(setScenes)}
      kind="primary"
    >
      Run the demo
    </Button>
  );
  return (
    <Page
      title="Home"
      about="Watch what agents do on your phones, approve it, or take over."
      tools={lab ? undefined : tools}
    >
      <Problem failure={showing.failure} />
      {scenes && <Demo scenes={scenes} />}
      <div class="columns">
        <Ready />
        <div class="stack">
          <Now />
          <Devices />
          {!lab && <Emulators />}
          {!lab && <Model />}
        </div>
      </div>
    </Page>
  );
}
