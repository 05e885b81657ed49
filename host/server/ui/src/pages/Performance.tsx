import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { failureOf, get, post, query, refusal } from "../api";
import { moment, words } from "../format";
import { type Loaded, stopper, useAction, useLoad } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import { Await, Badge, Button, Card, Empty, Field, Page, Problem } from "../parts/kit";
import type { Comparison, Failure, MetricChange, Task, TaskList } from "../records";

const SKILL = "device.performance";
const METRICS: Record<string, [name: string, unit: string]> = {
  cpu_percent: ["CPU in use", "%"],
  memory_total_mib: ["Memory in all", " MiB"],
  memory_available_mib: ["Memory available", " MiB"],
  memory_used_percent: ["Memory in use", "%"],
  load_1m: ["Load, 1 minute", ""],
  load_5m: ["Load, 5 minutes", ""],
  load_15m: ["Load, 15 minutes", ""],
  battery_percent: ["Battery", "%"],
  battery_celsius: ["Battery temperature", " °C"],
};

/** Both bars start at zero. A percentage is out of 100, and any other is out of the larger value. */
function Bars({ metric }: { metric: MetricChange }): VNode {
  const [name, unit] = METRICS[metric.metric] ?? [words(metric.metric), ""];
  const whole = unit === "%" ? 100 : Math.max(metric.before ?? 0, metric.after ?? 0) || 1;
  const moved = metric.direction === "up" || metric.direction === "down";
  return (
    <div class="metric">
      <div class="heading">
        <b>{name}</b>
        <Badge tone={moved ? "warn" : "plain"}>
          {metric.direction}
          {moved && ` ${Math.abs(metric.change ?? 0)}${unit === "%" ? " points" : unit}`}
        </Badge>
      </div>
      {(["before", "after"] as const).map((side) => (
        <div class="bar" key={side}>
          <svg role="img" aria-label={side}>
            <rect class="track" width="100%" height="100%" rx={3} />
            <rect
              class={side}
              width={`${(100 * Math.max(0, metric[side] ?? 0)) / whole}%`}
              height="100%"
              rx={3}
            />
          </svg>
          <span class="soft">{metric[side] === null ? "not given" : `${metric[side]}${unit}`}</span>
        </div>
      ))}
    </div>
  );
}

function Chart({ before, after }: { before: string; after: string }): VNode {
  const [state, setState] = useState<{ data?: Comparison; failure?: Failure }>({});
  useEffect(() => {
    post<Comparison>("/v1/performance/compare", { before, after }).then(
      (data) => setState({ data }),
      (thrown) => setState({ failure: failureOf(thrown) }),
    );
  }, [before, after]);
  return (
    <>
      <Problem failure={state.failure} />
      <div class="columns three">
        {state.data?.metrics.map((metric) => (
          <Bars key={metric.metric} metric={metric} />
        ))}
      </div>
      <p class="soft">{state.data?.caveat}</p>
    </>
  );
}

/** Every page of the tasks that the query finds. */
function useAllTasks(wanted: string): Loaded<Task[]> {
  const first = useLoad<TaskList>(`/v1/tasks?${wanted}`);
  const [all, setAll] = useState<{ data?: Task[]; failure?: Failure }>({});
  useEffect(() => {
    if (!first.data) return;
    const { signal, abort } = stopper();
    const gather = async ({ tasks, next }: TaskList): Promise<Task[]> =>
      next && !signal.aborted
        ? [...tasks, ...(await gather(await get(`/v1/tasks?${wanted}&${query({ after: next })}`)))]
        : tasks;
    void gather(first.data)
      .then(
        (data) => ({ data }),
        (thrown) => ({ failure: failureOf(thrown) }),
      )
      .then((state) => signal.aborted || setAll(state));
    return abort;
  }, [first.data, wanted]);
  return { data: all.data, failure: first.failure ?? all.failure, reload: first.reload };
}

function Compared({ device }: { device: string }): VNode {
  const loaded = useAllTasks(query({ skill: SKILL, status: "succeeded", device, limit: "200" }));
  const [picked, setPicked] = useState<{ before?: string; after?: string }>({});
  const taking = useAction(loaded.reload);
  const take = async (): Promise<void> => {
    const { error } = await post<Task>(`/v1/skills/${SKILL}/invoke`, { device });
    if (error) throw refusal(error);
    setPicked({ before: picked.before });
  };
  const snapshots = (loaded.data ?? []).flatMap((task) =>
    task.artifacts
      .filter((artifact) => !artifact.deleted_at)
      .map(({ id }) => ({ id, at: task.created_at })),
  );
  const sides = {
    before: picked.before ?? snapshots[1]?.id,
    after: picked.after ?? snapshots[0]?.id,
  };
  const picker = (side: "before" | "after", label: string): VNode => (
    <div class={`key ${side}`}>
      <Field label={label}>
        <select
          value={sides[side]}
          onChange={(event) => setPicked({ ...picked, [side]: event.currentTarget.value })}
        >
          {snapshots.map(({ id, at }) => (
            <option key={id} value={id}>
              {moment(at)}
            </option>
          ))}
        </select>
      </Field>
    </div>
  );
  return (
    <Card
      title="Snapshots"
      tools={
        <Button action={taking} work={take} kind="primary">
          Take a snapshot
        </Button>
      }
    >
      <Problem failure={taking.failure} />
      <Await loaded={loaded}>
        {() =>
          sides.before && sides.after ? (
            <>
              <div class="row">
                {picker("before", "Before")}
                {picker("after", "After")}
              </div>
              <Chart key={sides.before + sides.after} before={sides.before} after={sides.after} />
            </>
          ) : (
            <Empty
              title={
                snapshots.length ? "There is one snapshot" : "There is no snapshot of this device"
              }
            >
              <p>Take one before your test and one after it, to compare them.</p>
            </Empty>
          )
        }
      </Await>
    </Card>
  );
}

export const Performance = (): VNode => (
  <Page
    title="Performance"
    about="CPU, memory and battery at two moments."
    tools={<DevicePicker />}
  >
    <OnDevice>{(device) => <Compared device={device} />}</OnDevice>
  </Page>
);
