import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, url } from "../api";
import { sentence } from "../format";
import { useAction, useLoad } from "../hooks";
import { Await, Badge, Button, Card, Dialog, Page, Problem, Table } from "../parts/kit";
import { apps, Audited } from "../parts/Review";
import type { Audit, Skill } from "../records";

function Installed({ skill, close }: { skill: Skill; close: () => void }): VNode {
  const loaded = useLoad<Audit>(url`/ui/api/skills/${skill.name}/audit`);
  const removing = useAction();
  return (
    <Dialog title={`${skill.package} ${skill.version}`} close={close}>
      <p>{skill.key ? `Signed with ${skill.key}.` : "Unsigned: nothing proves who made it."}</p>
      <Await loaded={loaded}>{(audit) => <Audited audit={audit} />}</Await>
      <div class="row">
        <Button
          action={removing}
          work={() => post(url`/ui/api/skills/${skill.name}/remove`).then(close)}
          kind="danger"
        >
          Remove this package
        </Button>
      </div>
      <Problem failure={removing.failure} />
    </Dialog>
  );
}

const cells = (skill: Skill): (VNode | string)[] => [
  <span class="what about" key="skill">
    <a href={`#/run/${skill.name}`}>{skill.name}</a>
    <span class="soft">{skill.description}</span>
    {skill.revoked && (
      <span>
        <Badge tone="bad">Revoked</Badge> {sentence(skill.revoked)}
      </span>
    )}
  </span>,
  sentence(skill.may.join(", ")),
  apps(skill.apps),
];

export function Skills(): VNode {
  const loaded = useLoad<Skill[]>("/ui/api/skills");
  const [opened, setOpened] = useState<Skill>();
  const close = (): void => {
    setOpened(undefined);
    loaded.reload();
  };
  const audit = (skill: Skill): VNode => (
    <button class="button" aria-label={`Audit ${skill.name}`} onClick={() => setOpened(skill)}>
      Audit
    </button>
  );
  return (
    <Page
      title="Skills"
      about="A skill can do only what is listed here, and only within your policy."
    >
      <Await loaded={loaded}>
        {(skills) => {
          const installed = skills.filter((skill) => skill.origin === "installed");
          return (
            <>
              <Card title="Installed">
                {installed.length ? (
                  <Table
                    headings={["Skill", "May", "In", "Package"]}
                    rows={installed.map((skill) => [...cells(skill), audit(skill)])}
                  />
                ) : (
                  <p class="soft">
                    There is none. Find one in a <a href="#/markets">market</a>, save one from a
                    task in <a href="#/history">History</a>, or write one with{" "}
                    <code>thenar skill new</code>.
                  </p>
                )}
              </Card>
              <Card title="Built in">
                <Table
                  headings={["Skill", "May", "In"]}
                  rows={skills.filter((skill) => skill.origin === "built_in").map(cells)}
                />
              </Card>
            </>
          );
        }}
      </Await>
      {opened && <Installed skill={opened} close={close} />}
    </Page>
  );
}
