import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { query } from "../api";
import { duration, gist, moment, sentence, words } from "../format";
import { useLoad } from "../hooks";
import { Await, Card, Empty, Page, Pager, Table } from "../parts/kit";
import { Verdict } from "../parts/Timeline";
import { STATUSES, type Task, type TaskList } from "../records";
import { taskLink, useWorld } from "../world";

const PACE = 2000;

const cells = (task: Task): (VNode | string)[] => [
  <span class="what" key="task">
    <a href={taskLink(task.id)}>{task.skill}</a>
    <span class="soft clipped">{gist(task)}</span>
  </span>,
  <span key="result">
    <Verdict task={task} /> {task.error && <code>{task.error.code}</code>}
  </span>,
  task.device,
  task.caller,
  moment(task.created_at),
  duration(task.duration_ms),
];

export function History(): VNode {
  const { devices } = useWorld();
  const [filter, setFilter] = useState({ skill: "", status: "", device: "" });
  const [trail, setTrail] = useState<string[]>([]);
  const loaded = useLoad<TaskList>(
    `/v1/tasks?${query({ ...filter, after: trail.at(-1) ?? "", limit: "25" })}`,
    PACE,
  );
  const narrow = (key: keyof typeof filter) => (event: Event) => {
    setFilter({ ...filter, [key]: (event.currentTarget as HTMLInputElement).value });
    setTrail([]);
  };
  const none = query(filter) ? (
    <Empty title="No task matches" />
  ) : (
    <Empty title="No task has run yet">
      <p>
        Tasks appear here from agents, the command line and <a href="#/run">Run</a>.
      </p>
    </Empty>
  );
  return (
    <Page title="History" about="Every task, whoever started it.">
      <Card>
        <div class="row" role="search">
          <input
            class="wide"
            type="search"
            aria-label="Skill"
            placeholder="Filter by skill"
            value={filter.skill}
            onInput={narrow("skill")}
          />
          <select aria-label="Status" value={filter.status} onChange={narrow("status")}>
            <option value="">Any status</option>
            {STATUSES.map((status) => (
              <option key={status} value={status}>
                {sentence(words(status))}
              </option>
            ))}
          </select>
          <select aria-label="Device" value={filter.device} onChange={narrow("device")}>
            <option value="">Any device</option>
            {devices.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        </div>
        <Await loaded={loaded}>
          {({ tasks, next }) => (
            <>
              {tasks.length ? (
                <Table
                  headings={["Task", "Result", "Device", "Caller", "Started", "Took"]}
                  rows={tasks.map(cells)}
                />
              ) : (
                none
              )}
              <Pager trail={trail} next={next} move={setTrail} />
            </>
          )}
        </Await>
      </Card>
    </Page>
  );
}
