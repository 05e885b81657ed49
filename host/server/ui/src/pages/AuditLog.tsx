import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, query } from "../api";
import { moment, plain, words } from "../format";
import { useAction, useLoad, useRemembered } from "../hooks";
import { Await, Button, Card, Empty, Page, Pager, Problem, Search, Table } from "../parts/kit";
import type { Json } from "../records";
import { taskLink, useWorld, type World } from "../world";

interface Entry {
  seq: number;
  at: string;
  kind: string;
  caller: string;
  skill: string;
  task: string;
  device: string;
  /** JSON text, unless the log has been tampered with. */
  detail: string;
}

function detailOf({ detail }: Entry): string {
  try {
    const facts = Object.entries(JSON.parse(detail) as Record<string, Json>).filter(
      ([, value]) => value !== null && value !== "",
    );
    return facts.map(([name, value]) => `${name}: ${plain(value)}`).join(" · ");
  } catch {
    return detail;
  }
}

const cells = (entry: Entry, world: World): (VNode | string)[] => [
  <span class="time" key="seq">
    {entry.seq}
  </span>,
  <span class="time" key="at">
    {moment(entry.at)}
  </span>,
  <b class="time" key="kind">
    {words(entry.kind)}
  </b>,
  <span class="what time" key="who">
    {entry.task ? <a href={taskLink(entry.task)}>{entry.skill}</a> : entry.skill}
    <span class="soft">
      {[world.callerName(entry.caller), world.deviceName(entry.device)].filter(Boolean).join(" · ")}
    </span>
  </span>,
  <span class="soft" key="detail">
    {detailOf(entry)}
  </span>,
];

export function AuditLog(): VNode {
  const world = useWorld();
  const [search, setSearch] = useRemembered("audit", "");
  const [trail, setTrail] = useRemembered<string[]>("audit pages", []);
  const narrow = (text: string): void => {
    setSearch(text);
    setTrail([]);
  };
  const [whole, setWhole] = useState<{ entries: number; head: string }>();
  const loaded = useLoad<{ entries: Entry[]; next: string | null }>(
    `/ui/api/audit?${query({ search, after: trail.at(-1) ?? "", limit: "25" })}`,
  );
  const verifying = useAction(loaded.reload);
  const verify = async (): Promise<void> => {
    setWhole(undefined);
    setWhole(await post("/ui/api/audit/verify"));
  };
  const tools = (
    <Button action={verifying} work={verify} kind="primary">
      Verify the chain
    </Button>
  );
  return (
    <Page
      title="Audit log"
      about="Each entry's hash covers the one before it, so an edit or a gap shows."
      tools={tools}
    >
      <Problem failure={verifying.failure} />
      {whole && (
        <Card title="The log is whole" tone="good">
          <p role="status">
            Entries: {whole.entries}. The head is <code>{whole.head}</code>.
          </p>
          <p class="soft">
            Keep the head elsewhere. With <code>thenar audit verify --head</code> it also exposes a
            log that was rewritten from the start.
          </p>
        </Card>
      )}
      <Card>
        <div class="row" role="search">
          <Search
            about="A kind, a package, a task, a phone or a detail"
            value={search}
            change={narrow}
          />
        </div>
        <Await loaded={loaded}>
          {({ entries, next }) => (
            <>
              {entries.length ? (
                <Table
                  headings={["Entry", "Time", "Kind", "By", "Detail"]}
                  rows={entries.map((entry) => cells(entry, world))}
                />
              ) : (
                <Empty title={search ? "No entry matches" : "The log is empty"} />
              )}
              <Pager trail={trail} next={next} move={setTrail} />
            </>
          )}
        </Await>
      </Card>
    </Page>
  );
}
