import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, url } from "../api";
import { sentence } from "../format";
import { useLoad } from "../hooks";
import { Await, Badge, Card, Confirmation, Dialog, Page, Table } from "../parts/kit";
import { Allowed, Audited, Consent, type Source } from "../parts/Review";
import type { Audit, Skill } from "../records";

const inMarket = (skill: Skill, market: string, version: string): Source => ({
  market: { market, package: `${skill.package}@${version}` },
});

function Installed({ skill, close }: { skill: Skill; close: () => void }): VNode {
  const loaded = useLoad<Audit>(url`/ui/api/skills/${skill.name}/audit`);
  const [next, setNext] = useState<"remove" | "reinstall">();
  if (next === "reinstall" && skill.market)
    return <Consent source={inMarket(skill, skill.market, skill.version)} close={close} />;
  if (next === "remove") {
    return (
      <Confirmation
        title={`Remove ${skill.package}?`}
        yes="Remove it"
        work={() => post(url`/ui/api/skills/${skill.name}/remove`)}
        close={close}
      >
        All of its skills go, and any of their tasks that are running stop.
      </Confirmation>
    );
  }
  return (
    <Dialog title={`${skill.package} ${skill.version}`} close={close}>
      <p>{skill.key ? `Signed with ${skill.key}.` : "Unsigned: nothing proves who made it."}</p>
      <Await loaded={loaded}>{(audit) => <Audited audit={audit} />}</Await>
      <div class="row">
        {skill.market && !skill.revoked && (
          <button class="button" onClick={() => setNext("reinstall")}>
            Reinstall
          </button>
        )}
        <button class="button danger" onClick={() => setNext("remove")}>
          Remove this package
        </button>
      </div>
    </Dialog>
  );
}

const cells = (skill: Skill): VNode[] => [
  <span class="what about" key="skill">
    <a href={`#/run/${skill.name}`}>{skill.name}</a>
    <span class="soft">{skill.description}</span>
    {skill.revoked && (
      <span>
        <Badge tone="bad">Revoked</Badge> {sentence(skill.revoked)}
      </span>
    )}
  </span>,
  <Allowed key="allowed" skill={skill} />,
];

function Saved({ names, review }: { names: string[]; review: (source: Source) => void }): VNode {
  return (
    <Card title="Saved from tasks, and not installed">
      <ul class="list">
        {names.map((name) => (
          <li key={name}>
            <b class="what">{name}</b>
            <button
              class="button"
              aria-label={`Review and install ${name}`}
              onClick={() => review({ learned: name })}
            >
              Review and install
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Skills(): VNode {
  const loaded = useLoad<Skill[]>("/ui/api/skills");
  const saved = useLoad<string[]>("/ui/api/learned");
  const [opened, setOpened] = useState<Skill>();
  const [source, setSource] = useState<Source>();
  const close = (): void => {
    setOpened(undefined);
    setSource(undefined);
    loaded.reload();
    saved.reload();
  };
  const packageCell = (skill: Skill): VNode => {
    const { market, update } = skill;
    return (
      <span class="what" key="package">
        <span>
          {skill.package} {skill.version}
        </span>
        <span class="row">
          <button
            class="button"
            aria-label={`Audit ${skill.name}`}
            onClick={() => setOpened(skill)}
          >
            Audit
          </button>
          {market && update && (
            <button
              class="button primary"
              onClick={() => setSource(inMarket(skill, market, update))}
            >
              Update to {update}
            </button>
          )}
        </span>
      </span>
    );
  };
  return (
    <Page
      title="Skills"
      about="A skill can do only what is listed here, and only within your policy."
    >
      {saved.data && saved.data.length > 0 && <Saved names={saved.data} review={setSource} />}
      <Await loaded={loaded}>
        {(skills) => {
          const installed = skills.filter((skill) => skill.origin === "installed");
          return (
            <>
              <Card title="Installed">
                {installed.length ? (
                  <Table
                    headings={["Skill", "Allowed", "Package"]}
                    rows={installed.map((skill) => [...cells(skill), packageCell(skill)])}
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
                  headings={["Skill", "Allowed"]}
                  rows={skills.filter((skill) => skill.origin === "built_in").map(cells)}
                />
              </Card>
            </>
          );
        }}
      </Await>
      {opened && <Installed skill={opened} close={close} />}
      {source && <Consent source={source} close={close} />}
    </Page>
  );
}
