// The last runs of `thenar test`.

import type { VNode } from "preact";
import { url } from "../api";
import { counted, duration, moment, sentence } from "../format";
import { useLoad } from "../hooks";
import { Await, Badge, Card, Empty, Facts, Page, Problem, Table } from "../parts/kit";
import { taskLink, useWorld } from "../world";

const PACE = 3000;
/** In the order in which cases are shown. */
const TONES = { failed: "bad", flaky: "warn", skipped: "plain", passed: "good" } as const;
const STATUSES = Object.keys(TONES) as (keyof typeof TONES)[];

interface Case {
  name: string;
  file: string;
  device: string | null;
  status: keyof typeof TONES;
  attempts: number;
  duration_ms: number;
  tasks: string[];
  warnings: string[];
  skipped: string | null;
  failures: {
    code: string;
    message: string;
    hint: string | null;
    step: string;
    places: string[];
    expected: string | null;
    saw: string | null;
    crashes: string[];
  }[];
}

interface Run<C = Case> {
  started_at: string;
  duration_ms: number;
  complete: boolean;
  cases: C[];
}

type Outline = Run<Pick<Case, "file" | "status">> & { id: string };

function Counts({ run }: { run: Run<Pick<Case, "status">> }): VNode {
  const count = (status: string): number => run.cases.filter((one) => one.status === status).length;
  return (
    <span class="row">
      {STATUSES.filter(count).map((status) => (
        <Badge key={status} tone={TONES[status]}>
          {count(status)} {status}
        </Badge>
      ))}
      {!run.complete && <Badge tone="warn">Ended early</Badge>}
    </span>
  );
}

function cells(run: Outline): (VNode | string)[] {
  const [first, ...others] = new Set(run.cases.map((one) => one.file));
  return [
    <a key="run" href={url`#/suites/${run.id}`}>
      {moment(run.started_at)}
    </a>,
    `${first}${others.length ? ` and ${counted(others.length, "other file")}` : ""}`,
    <Counts key="counts" run={run} />,
    duration(run.duration_ms),
  ];
}

export function SuiteRuns(): VNode {
  const loaded = useLoad<Outline[]>("/ui/api/suite-runs", PACE);
  return (
    <Page title="Suite runs" about="The last 50 runs of thenar test. Each appears when it ends.">
      <Card>
        <Await loaded={loaded}>
          {(runs) =>
            runs.length ? (
              <Table headings={["Started", "Files", "Cases", "Took"]} rows={runs.map(cells)} />
            ) : (
              <Empty title="No suite has run yet">
                <p>
                  Run one with <code>thenar test FOLDER</code>.
                </p>
              </Empty>
            )
          }
        </Await>
      </Card>
    </Page>
  );
}

function OneCase({ one }: { one: Case }): VNode {
  const { deviceName } = useWorld();
  const facts = [
    one.file,
    one.device && deviceName(one.device),
    one.attempts > 1 && counted(one.attempts, "attempt"),
    one.skipped ?? duration(one.duration_ms),
  ];
  return (
    <li>
      <div class="what">
        <b>{one.name}</b>
        <span class="soft">{facts.filter(Boolean).join(" · ")}</span>
        {one.failures.map((failure, attempt) => (
          <div class="stack" key={attempt}>
            <Problem failure={failure} />
            <Facts
              rows={[
                ["Step", failure.step],
                ["Where", failure.places.join(", from ")],
                ["Expected", failure.expected],
                ["Saw", failure.saw],
                ["Crashes", failure.crashes.join(" ")],
              ]}
            />
          </div>
        ))}
        {one.warnings.map((warning) => (
          <span class="soft" key={warning}>
            {warning}
          </span>
        ))}
        <span class="row">
          {one.tasks.map((task, place) => (
            <a key={task} href={taskLink(task)}>
              Task {place + 1}
            </a>
          ))}
        </span>
      </div>
      <Badge tone={TONES[one.status]}>{sentence(one.status)}</Badge>
    </li>
  );
}

export function SuiteRun({ id }: { id: string }): VNode {
  const loaded = useLoad<Run & { notes: string[] }>(url`/ui/api/suite-runs/${id}`);
  return (
    <Await loaded={loaded}>
      {(run) => (
        <Page
          title="Suite run"
          about={`${moment(run.started_at)} · ${duration(run.duration_ms)}`}
          tools={<Counts run={run} />}
        >
          {run.notes.map((note) => (
            <p class="banner" key={note}>
              {note}
            </p>
          ))}
          <Card>
            <ul class="list">
              {STATUSES.flatMap((status) => run.cases.filter((one) => one.status === status)).map(
                (one, place) => (
                  <OneCase key={place} one={one} />
                ),
              )}
            </ul>
          </Card>
        </Page>
      )}
    </Await>
  );
}
