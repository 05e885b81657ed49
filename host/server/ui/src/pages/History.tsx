import type { VNode } from "preact";

import { query } from "../api";
import { duration, gist, moment, sentence, words } from "../format";
import { useLoad, useRemembered } from "../hooks";
import { Await, Card, Empty, Page, Pager, Search, Table } from "../parts/kit";
import { Verdict } from "../parts/Timeline";
import { STATUSES, type Task, type TaskList } from "../records";
import { taskLink, useWorld, type World } from "../world";

const PACE = 2000;

const cells = (task: Task, world: World): (VNode | string)[] => [
  <span class="what" key="task">
    <a href={taskLink(task.id)}>{task.skill}</a>
    <span class="soft clipped">{gist(task)}</span>
  </span>,
  <span key="result">
    <Verdict task={task} /> {task.error && <code>{task.error.code}</code>}
  </span>,
  world.deviceName(task.device),
  world.callerName(task.caller),
  moment(task.created_at),
  duration(task.duration_ms),
];

export function History(): VNode {
  const world = useWorld();
  const [filter, setFilter] = useRemembered("history", { search: "", status: "", device: "" });
  const [trail, setTrail] = useRemembered<string[]>("history pages", []);
  const loaded = useLoad<TaskList>(
    `/v1/tasks?${query({ ...filter, after: trail.at(-1) ?? "", limit: "25" })}`,
    PACE,
  );
  const narrow = (change: Partial<typeof filter>): void => {
    setFilter({ ...filter, ...change });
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
          <Search
            about="A goal, an input, a skill, an id or an error"
            value={filter.search}
            change={(search) => narrow({ search })}
          />
          <select
            aria-label="Status"
            value={filter.status}
            onChange={(event) => narrow({ status: event.currentTarget.value })}
          >
            <option value="">Any status</option>
            {STATUSES.map((status) => (
              <option key={status} value={status}>
                {sentence(words(status))}
              </option>
            ))}
          </select>
          <select
            aria-label="Device"
            value={filter.device}
            onChange={(event) => narrow({ device: event.currentTarget.value })}
          >
            <option value="">Any device</option>
            {world.devices.map(({ id }) => (
              <option key={id} value={id}>
                {world.deviceName(id)}
              </option>
            ))}
          </select>
        </div>
        <Await loaded={loaded}>
          {({ tasks, next }) => (
            <>
              {tasks.length ? (
                <Table
                  headings={["Task", "Result", "Device", "Caller", "Started", "Took"]}
                  rows={tasks.map((task) => cells(task, world))}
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
