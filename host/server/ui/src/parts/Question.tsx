import type { VNode } from "preact";
import { post, url } from "../api";
import { moment, plain, sentence, words } from "../format";
import { useAction } from "../hooks";
import type { Approval } from "../records";
import { taskLink, useWorld } from "../world";
import { Button, Card, Facts, Problem } from "./kit";

export function Question({ approval }: { approval: Approval }): VNode {
  const answering = useAction(useWorld().refresh);
  const answer = (word: string) => () => post(url`/v1/approvals/${approval.id}/${word}`);
  const impact = Object.entries(approval.impact ?? {}).map(([name, value]): [string, string] => [
    sentence(words(name)),
    plain(value),
  ]);
  const seen = approval.screen_text.map((line, place) => <div key={place}>{line}</div>);
  return (
    <Card title="Allow this once?" tone="warn">
      <p class="lead">{approval.summary}</p>
      <Facts
        rows={[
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
        <Button action={answering} work={answer("deny")}>
          Deny
        </Button>
        <Button action={answering} work={answer("approve")} kind="primary">
          Approve
        </Button>
      </div>
      <Problem failure={answering.failure} />
    </Card>
  );
}
