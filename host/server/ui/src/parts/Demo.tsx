import type { VNode } from "preact";
import { content, url } from "../api";
import { useLoad } from "../hooks";
import { isOpen, type Task } from "../records";
import { taskLink } from "../world";
import { Await, Badge, Card } from "./kit";
import { StepLine, Verdict } from "./Timeline";

export interface Scene {
  meaning: string;
  task: string;
  refusal: string | null;
}

function One({ scene }: { scene: Scene }): VNode {
  const loaded = useLoad<Task>(url`/v1/tasks/${scene.task}`, 200, isOpen);
  return (
    <Await loaded={loaded}>
      {(task) => (
        <div class="inset scene">
          <div class="heading">
            <a href={taskLink(task.id)}>
              <b>{task.skill}</b>
            </a>
            {task.error?.code === scene.refusal ? (
              <Badge tone="good">Refused, as it should be</Badge>
            ) : (
              <Verdict task={task} />
            )}
          </div>
          <p class="soft">{scene.meaning}</p>
          <ul class="list">
            {task.steps.map((step) => (
              <li key={step.number}>
                <StepLine step={step} />
              </li>
            ))}
          </ul>
          <div class="row">
            {task.steps.map(
              ({ evidence, number }) =>
                evidence && (
                  <img
                    key={number}
                    src={content(evidence)}
                    alt={`The screen after step ${number}`}
                  />
                ),
            )}
          </div>
        </div>
      )}
    </Await>
  );
}

export const Demo = ({ scenes }: { scenes: Scene[] }): VNode => (
  <Card title="The demo">
    <div class="columns three">
      {scenes.map((scene) => (
        <One key={scene.task} scene={scene} />
      ))}
    </div>
  </Card>
);
