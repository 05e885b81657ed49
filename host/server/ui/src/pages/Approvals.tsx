import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { AskedScreen } from "../parts/AskedScreen";
import { Card, Empty, Page } from "../parts/kit";
import { Question } from "../parts/Question";
import { Screen } from "../parts/Screen";
import type { Approval } from "../records";
import { useWorld } from "../world";

export function Approvals(): VNode {
  const waiting = useWorld().approvals;
  const waits = ({ id }: Approval): boolean => waiting.some((one) => one.id === id);
  // Each keeps its place while the page is open, and a new one goes last.
  const [kept, setKept] = useState<Approval[]>([]);
  const added = waiting.filter(({ id }) => !kept.some((one) => one.id === id)).toReversed();
  const shown = [...kept, ...added];
  if (added.length > 0) setKept(shown);
  const tools = (
    <button
      class="button"
      aria-disabled={shown.every(waits)}
      onClick={() => setKept(shown.filter(waits))}
    >
      Clear answered
    </button>
  );
  return (
    <Page
      title="Approvals"
      about="An approval covers one action on one screen. If the screen changes, you are asked again."
      tools={tools}
    >
      {shown.length === 0 && (
        <Card>
          <Empty title="Nothing waits for you">
            <p>When policy asks about an action, it appears here at once.</p>
          </Empty>
        </Card>
      )}
      {shown.map((approval) => (
        <div class="beside asked" key={approval.id}>
          <Question approval={approval} />
          {waits(approval) ? (
            <AskedScreen approval={approval} />
          ) : (
            <Screen missing="It no longer waits." caption="" />
          )}
        </div>
      ))}
    </Page>
  );
}
