import type { VNode } from "preact";
import { sentence } from "../format";
import { useLoad } from "../hooks";
import { Await, Badge, Card, Page, Table } from "../parts/kit";
import { PolicyEditor } from "../parts/PolicyEditor";
import { EFFECT_TONES } from "../parts/Timeline";
import type { Effect } from "../records";

const PACE = 2000;

interface Rule {
  id: string;
  effect: Effect;
  when: Record<string, string[]>;
  reason: string | null;
}

interface InForce {
  profile: string;
  file: string;
  rules: Rule[];
  guards: { name: string; meaning: string }[];
}

const cells = ({ id, effect, when, reason }: Rule): (VNode | string)[] => [
  <span class="what" key="rule">
    <b>{id}</b>
    <span class="soft">{reason}</span>
  </span>,
  <Badge key="effect" tone={EFFECT_TONES[effect]}>
    {effect}
  </Badge>,
  Object.entries(when)
    .map(([key, patterns]) => `${key} is ${patterns.join(" or ")}`)
    .join(", and ") || "always",
];

export function Policy(): VNode {
  const loaded = useLoad<InForce>("/ui/api/policy", PACE);
  return (
    <Page
      title="Policy"
      about="Among the rules that match, deny beats ask and ask beats allow. With none, the profile decides."
    >
      <PolicyEditor saved={loaded.reload} />
      <Await loaded={{ ...loaded, data: loaded.failure ? undefined : loaded.data }}>
        {({ profile, file, rules, guards }) => (
          <>
            <Card title="The rules in force">
              {rules.length > 0 && (
                <Table headings={["Rule", "Effect", "When"]} rows={rules.map(cells)} />
              )}
              <p class="soft">
                {rules.length === 0 && "There is none. "}An edit of <code>{file}</code> applies from
                the next action on.
              </p>
            </Card>
            <Card
              title={guards.length ? `The ${profile} profile asks you` : `The ${profile} profile`}
            >
              {guards.length ? (
                <Table
                  headings={["Guard", "When"]}
                  rows={guards.map(({ name, meaning }) => [
                    <code key="name">{name}</code>,
                    sentence(meaning),
                  ])}
                />
              ) : (
                <p>Every action is refused.</p>
              )}
            </Card>
          </>
        )}
      </Await>
    </Page>
  );
}
