import type { VNode } from "preact";
import { Card, Empty, Page } from "../parts/kit";
import { Question } from "../parts/Question";
import { Live } from "../parts/Screen";
import { useWorld } from "../world";

export function Approvals(): VNode {
  // The oldest is first, so that a new one never slides under the pointer.
  const approvals = useWorld().approvals.toReversed();
  return (
    <Page
      title="Approvals"
      about="An approval covers one action on one screen. If the screen changes, you are asked again."
    >
      {approvals.length === 0 && (
        <Card>
          <Empty title="Nothing waits for you">
            <p>When policy asks about an action, it appears here at once.</p>
          </Empty>
        </Card>
      )}
      {approvals.map((approval) => (
        <div class="beside" key={approval.id}>
          <Question approval={approval} />
          <Live device={approval.device} aim={approval.aim} />
        </div>
      ))}
    </Page>
  );
}
