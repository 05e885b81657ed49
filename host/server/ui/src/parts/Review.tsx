// What a person reads before trusting a package.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { post } from "../api";
import { sentence } from "../format";
import { useAction } from "../hooks";
import type { Audit, Finding, Permissions } from "../records";
import { Badge, Button, Dialog, Facts, Problem } from "./kit";

export const apps = (patterns: string[]): string =>
  patterns.map((pattern) => (/^[*.]+$/.test(pattern) ? "every app" : pattern)).join(", ");

export const Allowed = ({
  skill,
  more = [],
}: {
  skill: Permissions;
  more?: [string, string][];
}): VNode => (
  <Facts
    rows={[
      ["May", sentence(skill.may.join(", "))],
      ["In", apps(skill.apps)],
      ["Calls", skill.calls.join(", ")],
      ["Secrets", skill.secrets.join(", ")],
      ...more,
    ]}
  />
);

const Findings = ({ findings }: { findings: Finding[] }): VNode => (
  <>
    {findings.map(({ level, message, check, basis }, place) => (
      <p key={place}>
        <Badge tone={level === "fail" ? "bad" : "warn"}>
          {level === "fail" ? "Fails" : "Warning"}
        </Badge>{" "}
        {sentence(message)}{" "}
        <span class="soft">
          ({check}, {basis})
        </span>
      </p>
    ))}
  </>
);

export function Audited({ audit }: { audit: Audit }): VNode {
  const outlook = (skill: Audit["skills"][number]): [string, string][] =>
    skill.policy.flatMap((one) =>
      (["ask", "deny"] as const).map((effect): [string, string] => [
        effect === "ask" ? "Policy asks" : "Policy denies",
        one[effect].length ? `${one[effect].join(", ")} (in ${apps(one.apps)})` : "",
      ]),
    );
  return (
    <>
      {audit.skills.map((skill) => (
        <div class="inset" key={skill.name}>
          <p>
            <b>{skill.name}</b> <q class="soft">{skill.description}</q>
          </p>
          <Allowed skill={skill} more={outlook(skill)} />
        </div>
      ))}
      <Findings findings={audit.findings} />
      <p class="soft">
        {audit.passed
          ? "It passes the audit. Its code was not run: the sandbox holds it to these permissions, and it may misuse them."
          : "It fails the audit."}
      </p>
      <p class="soft">
        sha256 <code>{audit.digest}</code>
      </p>
    </>
  );
}

export type Source = { market: { market: string; package: string } } | { learned: string };

interface Offer {
  audit: Audit;
  signed: string;
  replaces: string | null;
  changes: { wider: boolean; what: string }[];
  installed: boolean;
  /** Those that its market lists, the newest first. */
  versions: string[];
}

const Changes = ({ changes }: { changes: Offer["changes"] }): VNode => (
  <>
    {changes
      .toSorted((one, other) => Number(other.wider) - Number(one.wider))
      .map(({ wider, what }) => (
        <p key={what}>
          <Badge tone={wider ? "bad" : "plain"}>{wider ? "Wider" : "Changed"}</Badge> {what}
        </p>
      ))}
  </>
);

/** Consent is to the digest that was shown. */
export function Consent({ source: first, close }: { source: Source; close: () => void }): VNode {
  const [{ source, offer }, setShown] = useState<{ source: Source; offer?: Offer }>({
    source: first,
  });
  const [isDone, setDone] = useState(false);
  const action = useAction();
  const show = (next: Source): void =>
    action.run(async () => {
      setShown({ source: next, offer: await post<Offer>("/ui/api/offer", { source: next }) });
      setDone(false);
    });
  const [showFirst] = useState(() => () => show(first));
  useEffect(() => showFirst(), [showFirst]);
  const install = (one: Offer) => async () => {
    await post("/ui/api/install", { source, digest: one.audit.digest });
    setDone(true);
  };
  return (
    <Dialog title="Review and install" close={close}>
      {!offer && action.busy && <p class="soft">Fetching, verifying and auditing it…</p>}
      {offer && (
        <>
          <p class="lead">
            {offer.audit.package} {offer.audit.version}
            {offer.replaces && !offer.installed && `, replacing ${offer.replaces}`}
          </p>
          <Changes changes={offer.changes} />
          {"market" in source && offer.versions.length > 1 && (
            <label class="row soft">
              Version
              <select
                value={offer.audit.version}
                onChange={(event) =>
                  show({
                    market: {
                      ...source.market,
                      package: `${offer.audit.package}@${event.currentTarget.value}`,
                    },
                  })
                }
              >
                {offer.versions.map((version) => (
                  <option key={version}>{version}</option>
                ))}
              </select>
            </label>
          )}
          <p>{offer.signed}</p>
          <Audited audit={offer.audit} />
          <div class="row" role="status">
            {isDone ? (
              <>
                <Badge tone="good">Installed</Badge>{" "}
                <a href={`#/run/${offer.audit.skills[0]?.name}`}>Run it</a>
              </>
            ) : (
              <Button action={action} work={install(offer)} kind="primary">
                {offer.installed ? "Grant this and install it again" : "Grant this and install"}
              </Button>
            )}
          </div>
        </>
      )}
      <Problem failure={action.failure} />
    </Dialog>
  );
}
