import type { VNode } from "preact";
import { content } from "../api";
import { duration, sentence, subject, words } from "../format";
import { isOpen, type Effect, type Step, type Task } from "../records";
import { Badge, Mark, type Tone } from "./kit";

const TONES: Record<Step["status"], Tone> = {
  pending: "busy",
  done: "good",
  rejected: "bad",
  failed: "bad",
  unknown: "warn",
};
export const EFFECT_TONES: Record<Effect, Tone> = { allow: "good", ask: "warn", deny: "bad" };

export function Verdict({ task }: { task: Task }): VNode {
  if (task.paused) return <Badge tone="warn">Paused</Badge>;
  if (task.status === "waiting") return <Badge tone="warn">Needs approval</Badge>;
  if (isOpen(task)) return <Badge tone="busy">{sentence(task.status)}</Badge>;
  if (task.status !== "succeeded") return <Badge tone="bad">{sentence(words(task.status))}</Badge>;
  if (!task.verified) return <Badge tone="plain">Done, not verified</Badge>;
  const byModel = task.checks.every((check) => check.source === "model");
  return (
    <Badge tone={byModel ? "warn" : "good"}>
      {byModel ? "Verified on the model's terms" : "Verified"}
    </Badge>
  );
}

function Decision({ step: { decision, status } }: { step: Step }): VNode {
  if (!decision) return <></>;
  const word = {
    allow: "allowed",
    ask: status === "rejected" ? "asked" : "asked, and approved",
    deny: "denied",
  };
  return (
    <span class="soft">
      <Badge tone={EFFECT_TONES[decision.effect]}>{word[decision.effect]}</Badge> by {decision.rule}
      {decision.effect !== "allow" && `: ${decision.reason}`}
    </span>
  );
}

export const StepLine = ({ step }: { step: Step }): VNode => (
  <>
    <Mark tone={TONES[step.status]} label={step.status} />
    <span class="what">
      <span>
        {sentence(words(step.action))} <b>{subject(step)}</b>
      </span>
      <Decision step={step} />
      {step.changed === false && <span class="soft">Nothing changed.</span>}
      {step.error && (
        <span class="soft">
          {sentence(step.error.message)} <code>{step.error.code}</code>
        </span>
      )}
    </span>
    <span class="soft time">{duration(step.duration_ms)}</span>
  </>
);

/** `pictureOf` gives an artifact's id if it is still there. */
export function Timeline(props: {
  steps: Step[];
  shown?: number;
  show: (step: number) => void;
  pictureOf: (step: Step) => string | undefined;
}): VNode {
  return (
    <ol class="timeline">
      {props.steps.map((step) => {
        const picture = props.pictureOf(step);
        return (
          <li key={step.number}>
            <button
              class="step"
              aria-pressed={step.number === props.shown}
              onClick={() => props.show(step.number)}
            >
              <StepLine step={step} />
              {picture && (
                <img
                  src={content(picture)}
                  loading="lazy"
                  alt={`The screen after step ${step.number}`}
                />
              )}
            </button>
          </li>
        );
      })}
    </ol>
  );
}
