// One task: live while it runs, and a report once it has ended.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, url } from "../api";
import { duration, gist, moment, plain } from "../format";
import { useAction, useLoad } from "../hooks";
import { Artifacts } from "../parts/Artifacts";
import { Await, Button, Card, Facts, Mark, Page, Problem } from "../parts/kit";
import { Question } from "../parts/Question";
import { SaveAsSkill } from "../parts/SaveAsSkill";
import { AskedScreen } from "../parts/AskedScreen";
import { Live } from "../parts/Live";
import { Kept, Screen } from "../parts/Screen";
import { Timeline, Verdict } from "../parts/Timeline";
import { isOpen, type Json, type Step, type Task } from "../records";
import { go, useWorld } from "../world";

const PACE = 200;
const JUST_NOW = 60_000;

const kept = (task: Task, id?: string | null): string | undefined =>
  task.artifacts.find((artifact) => artifact.id === id && !artifact.deleted_at)?.id;

function StepPicture({ task, step, aimed }: { task: Task; step: Step; aimed: boolean }): VNode {
  const [before, after] = [kept(task, step.aim?.picture), kept(task, step.evidence)];
  const [wantsBefore, setWantsBefore] = useState(aimed);
  const isBefore = before && (wantsBefore || !after);
  const caption = (
    <>
      {isBefore ? "The target of" : "After"} step {step.number}
      {before && after && (
        <button class="button" onClick={() => setWantsBefore(!wantsBefore)}>
          {isBefore ? "Show after" : "Show target"}
        </button>
      )}
    </>
  );
  if (isBefore) return <Kept artifact={before} aim={step.aim} caption={caption} />;
  return after ? (
    <Kept artifact={after} caption={caption} />
  ) : (
    <Screen missing="No screenshot was kept." caption={`Step ${step.number}`} />
  );
}

function Picture({ task, shown }: { task: Task; shown?: number }): VNode {
  if (task.approval) return <AskedScreen key={task.approval.id} approval={task.approval} />;
  const chosen = task.steps.find((step) => step.number === shown);
  if (chosen) return <StepPicture key={shown} task={task} step={chosen} aimed />;
  const failure = task.artifacts.find(
    (one) => one.of_failure && one.media_type.startsWith("image/") && !one.deleted_at,
  );
  if (failure) return <Kept artifact={failure.id} caption="The screen when it failed" />;
  const last = task.steps.findLast((step) => kept(task, step.evidence));
  if (!isOpen(task) && last) return <StepPicture task={task} step={last} aimed={false} />;
  const isOld = Date.now() - Date.parse(task.created_at) - (task.duration_ms ?? 0) > JUST_NOW;
  if (!isOpen(task) && (isOld || task.error)) {
    return <Screen missing="No screenshots were kept." caption={task.device} />;
  }
  return (
    <Live device={task.device} aim={task.steps.find((step) => step.status === "pending")?.aim} />
  );
}

const Acceptance = ({ task }: { task: Task }): VNode => (
  <Card title="Acceptance">
    {task.checks.length === 0 && (
      <p class="soft">No condition was checked, so the host does not vouch for the result.</p>
    )}
    <ul class="list">
      {task.checks.map(({ condition, source, passed, counted }, place) => (
        <li key={place}>
          <Mark
            tone={passed ? (counted ? "good" : "plain") : "bad"}
            label={passed ? "held" : "failed"}
          />
          <span class="what">
            <code>{condition}</code>
          </span>
          <span class="soft">
            from the {source}
            {!counted && ", not counted"}
          </span>
        </li>
      ))}
    </ul>
  </Card>
);

function Data({ value }: { value: Json }): VNode {
  if (typeof value !== "object" || Array.isArray(value))
    return <pre>{JSON.stringify(value, null, 2)}</pre>;
  const shown = (one: Json): VNode | string =>
    typeof one === "object" && one ? (
      <pre>{JSON.stringify(one, null, 2)}</pre>
    ) : plain(one).includes("\n") ? (
      <pre>{one}</pre>
    ) : (
      plain(one)
    );
  return <Facts rows={Object.entries(value ?? {}).map(([name, one]) => [name, shown(one)])} />;
}

function Details({ task }: { task: Task }): VNode {
  const rounds = task.rounds.map(({ number, text, calls }) =>
    [`${number}.`, text, ...calls.map((call) => `${call.skill} ${plain(call.input)}`)]
      .filter(Boolean)
      .join(" "),
  );
  const log = task.logs.map(({ level, message }) => `${level}: ${message}`);
  return (
    <Card>
      {task.output !== null && (
        <details open={task.steps.every((step) => step.changed === null)}>
          <summary>Output</summary>
          <Data value={task.output} />
        </details>
      )}
      <details>
        <summary>Input</summary>
        <Data value={task.input} />
      </details>
      {rounds.length > 0 && (
        <details>
          <summary>The planner's rounds</summary>
          <pre>{rounds.join("\n")}</pre>
        </details>
      )}
      {log.length > 0 && (
        <details>
          <summary>The skill's log</summary>
          <pre>{log.join("\n")}</pre>
        </details>
      )}
    </Card>
  );
}

function Shown({ task }: { task: Task }): VNode {
  const { choose, refresh, callerName, deviceName, lab } = useWorld();
  // The last question stays, to show what came of it.
  const [question, setQuestion] = useState(task.approval);
  if (task.approval && task.approval.id !== question?.id) setQuestion(task.approval);
  const [shown, setShown] = useState<number>();
  const [saving, setSaving] = useState(false);
  const acting = useAction(refresh);
  const takeOver = async (): Promise<void> => {
    await post(url`/v1/devices/${task.device}/takeover`);
    choose(task.device);
    go("#/takeover");
  };
  const tools = isOpen(task) ? (
    <>
      <Button action={acting} work={takeOver}>
        Take over
      </Button>
      <Button action={acting} work={() => post(url`/v1/tasks/${task.id}/cancel`)} kind="danger">
        Cancel
      </Button>
    </>
  ) : (
    <>
      {!lab && task.status === "succeeded" && task.steps.some((step) => step.changed) && (
        <button class="button" onClick={() => setSaving(true)}>
          Save as skill
        </button>
      )}
      <a class="button" href={url`/v1/tasks/${task.id}/report`} download>
        Download report
      </a>
    </>
  );
  const facts = [
    gist(task),
    deviceName(task.device),
    callerName(task.caller),
    moment(task.created_at),
    duration(task.duration_ms),
  ].filter(Boolean);
  const others = task.artifacts.filter(
    (artifact) => !task.steps.some((step) => step.evidence === artifact.id),
  );
  return (
    <Page
      title={task.skill}
      about={
        <>
          <span role="status">
            <Verdict task={task} />
          </span>{" "}
          {facts.join(" · ")}
        </>
      }
      tools={tools}
    >
      <Problem failure={acting.failure} />
      <div class={task.approval ? "beside form-first" : "beside"}>
        <div class="stack">
          {question && <Question key={question.id} approval={question} />}
          <Problem failure={task.error} />
          {task.notes.map((note) => (
            <p class="banner" key={note}>
              {note}
            </p>
          ))}
          <Card
            title="Steps"
            tools={
              shown &&
              isOpen(task) && (
                <button class="button" onClick={() => setShown(undefined)}>
                  Back to live
                </button>
              )
            }
          >
            {task.steps.length === 0 && (
              <p class="soft">{isOpen(task) ? "None yet." : "It took no action."}</p>
            )}
            <Timeline
              steps={task.steps}
              shown={shown}
              show={(step) => setShown(step === shown ? undefined : step)}
              pictureOf={(step) => kept(task, step.evidence)}
            />
          </Card>

          {!isOpen(task) && <Acceptance task={task} />}
          {others.length > 0 && <Artifacts artifacts={others} />}
          <Details task={task} />
        </div>
        <Picture task={task} shown={shown} />
      </div>
      {saving && <SaveAsSkill task={task.id} close={() => setSaving(false)} />}
    </Page>
  );
}

export function TaskPage({ id }: { id: string }): VNode {
  const loaded = useLoad<Task>(url`/v1/tasks/${id}`, PACE, isOpen);
  return <Await loaded={loaded}>{(task) => <Shown task={task} />}</Await>;
}
