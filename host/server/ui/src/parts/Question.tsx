import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { failureOf, post, url } from "../api";
import { moment, plain, sentence, words } from "../format";
import { useAction, useLoad } from "../hooks";
import { type Approval, isOpen, type Task } from "../records";
import { taskLink, useWorld } from "../world";
import { Button, Card, Facts, Problem } from "./kit";
import { Verdict } from "./Timeline";

const PACE = 500;
/** Longer than any double click. */
const READ_FIRST = 800;
const ANSWERED = "answered";

/** False just after a question appears or any is answered, when a click was meant for something else. */
function useArmed(): boolean {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    let timer = setTimeout(() => setArmed(true), READ_FIRST);
    const disarm = (): void => {
      clearTimeout(timer);
      setArmed(false);
      timer = setTimeout(() => setArmed(true), READ_FIRST);
    };
    addEventListener(ANSWERED, disarm);
    return () => {
      clearTimeout(timer);
      removeEventListener(ANSWERED, disarm);
    };
  }, []);
  return isArmed;
}

function outcomeOf({ status }: Approval, isOwnAnswer: boolean): string {
  if (status === "pending") return "";
  if (status === "expired") return "It has expired";
  if (status === "interrupted") return "Its task ended first";
  const answer = status === "denied" ? "denied" : "approved";
  return isOwnAnswer ? sentence(answer) : `Already ${answer}`;
}

/** It keeps its size once it is answered, so that nothing else moves under the pointer. */
export function Question({ approval }: { approval: Approval }): VNode {
  const { refresh, callerName, deviceName } = useWorld();
  const task = useLoad<Task>(url`/v1/tasks/${approval.task}`, PACE, isOpen).data;
  const now = useLoad<Approval>(
    url`/v1/approvals/${approval.id}`,
    PACE,
    ({ status }) => status === "pending",
  );
  const [own, setOwn] = useState<Approval>();
  const answering = useAction(() => [refresh, now.reload].forEach((reload) => reload()));
  const outcome = answering.busy ? "" : outcomeOf(own ?? now.data ?? approval, own !== undefined);
  const isOff = !useArmed() || outcome !== "";
  const answer = (word: string) => async () => {
    dispatchEvent(new Event(ANSWERED));
    try {
      setOwn(await post<Approval>(url`/v1/approvals/${approval.id}/${word}`));
    } catch (thrown) {
      // Someone else has answered, which the outcome will say.
      if (!["CONFLICT", "APPROVAL_EXPIRED"].includes(failureOf(thrown).code)) throw thrown;
    }
  };
  const impact = Object.entries(approval.impact ?? {}).map(([name, value]): [string, string] => [
    sentence(words(name)),
    plain(value),
  ]);
  const seen = approval.screen_text.map((line, place) => <div key={place}>{line}</div>);
  return (
    <Card title="Allow this once?" tone={outcome ? "plain" : "warn"}>
      <p class="lead">{approval.summary}</p>
      <Facts
        rows={[
          ["Asked by", task ? callerName(task.caller) : "…"],
          ["Phone", deviceName(approval.device)],
          ["Effect", sentence(approval.effect)],
          ["Rule", <code key="rule">{approval.rule}</code>],
          ["The app says", seen.length > 0 && <blockquote key="seen">{seen}</blockquote>],
          ...impact,
          [
            "Task",
            <a key="task" href={taskLink(approval.task)}>
              {approval.task}
            </a>,
          ],
          ["Expires", moment(approval.expires_at)],
        ]}
      />
      <div class="row">
        <Button action={answering} off={isOff} work={answer("deny")}>
          Deny
        </Button>
        <Button action={answering} off={isOff} work={answer("approve")} kind="primary">
          Approve
        </Button>
        <span class="row" role="status">
          {outcome && <b>{outcome}.</b>}
          {outcome && task && (
            <>
              <a href={taskLink(task.id)}>Its task</a> <Verdict task={task} />
            </>
          )}
        </span>
      </div>
      {!outcome && <Problem failure={answering.failure} />}
    </Card>
  );
}
