import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, query, url } from "../api";
import { counted, moment } from "../format";
import { useAction, useLoad, useRemembered } from "../hooks";
import {
  Await,
  Badge,
  Button,
  Card,
  Confirmation,
  Empty,
  Field,
  FormDialog,
  Page,
  Problem,
  Search,
  text,
} from "../parts/kit";
import { Allowed, Consent, type Source } from "../parts/Review";
import type { Finding, Permissions, Skill } from "../records";

const AT_A_TIME = 100;

interface Market {
  name: string;
  source: string;
  key: string;
  packages: number;
  expires_at: string;
}

interface Found {
  market: string;
  listing: {
    name: string;
    version: string;
    description: string;
    skills: Permissions[];
    warnings: Finding[];
  };
}

function Package({
  found: { market, listing },
  installed,
  review,
}: {
  found: Found;
  /** The version that is. */
  installed?: string;
  review: (source: Source) => void;
}): VNode {
  const source = { market: { market, package: `${listing.name}@${listing.version}` } };
  return (
    <div class="inset">
      <div class="heading">
        <p>
          <b>{listing.name}</b>{" "}
          <span class="soft">
            {listing.version} · {market}
          </span>
        </p>
        <div class="row">
          {installed && (
            <Badge tone={installed === listing.version ? "good" : "busy"}>
              {installed} is installed
            </Badge>
          )}
          {listing.warnings.length > 0 && (
            <Badge tone="warn">{counted(listing.warnings.length, "warning")}</Badge>
          )}
          <button
            class="button"
            aria-label={`Review ${listing.name}`}
            onClick={() => review(source)}
          >
            Review
          </button>
        </div>
      </div>
      <q>{listing.description || listing.skills[0]?.description}</q>
      {listing.skills.map((skill) => (
        <Allowed key={skill.name} skill={skill} more={[["As", skill.name]]} />
      ))}
    </div>
  );
}

function Packages(): VNode {
  const [words, setWords] = useRemembered("packages", "");
  const [limit, setLimit] = useState(AT_A_TIME);
  const [source, setSource] = useState<Source>();
  const loaded = useLoad<{ found: Found[]; more: boolean }>(
    `/ui/api/packages?${query({ words, limit: String(limit) })}`,
  );
  const skills = useLoad<Skill[]>("/ui/api/skills");
  const installed = ({ listing }: Found): string | undefined =>
    skills.data?.find((skill) => skill.package === listing.name)?.version;
  const close = (): void => {
    setSource(undefined);
    skills.reload();
  };
  return (
    <Card title="Packages">
      <div class="row" role="search">
        <Search about="Search by name, purpose or app" value={words} change={setWords} />
      </div>
      <Await loaded={loaded}>
        {({ found, more }) =>
          found.length ? (
            <>
              <div class="row">
                <span class="soft" role="status">
                  {more ? "The first" : "All"} {counted(found.length, "package")}
                </span>
                {more && (
                  <button class="button" onClick={() => setLimit(limit * 2)}>
                    Show more
                  </button>
                )}
              </div>
              <div class="columns">
                {found.map((one) => (
                  <Package
                    key={one.market + one.listing.name}
                    found={one}
                    installed={installed(one)}
                    review={setSource}
                  />
                ))}
              </div>
            </>
          ) : (
            <Empty title="No package is found" />
          )
        }
      </Await>
      {source && <Consent source={source} close={close} />}
    </Card>
  );
}

export function Markets(): VNode {
  const loaded = useLoad<Market[]>("/ui/api/markets");
  const [doomed, setDoomed] = useState<string>();
  const [asking, setAsking] = useState(false);
  const refreshing = useAction(loaded.reload);
  const add = async (fields: FormData): Promise<void> => {
    await post("/ui/api/markets", {
      source: text(fields, "source").trim(),
      key: text(fields, "key").trim() || null,
      name: text(fields, "name").trim() || null,
    });
    loaded.reload();
  };
  const one = ({ name, source, key, packages, expires_at }: Market): VNode => (
    <li key={name}>
      <span class="what">
        <span>
          <b>{name}</b> · {counted(packages, "package")}
        </span>
        <span class="soft">
          {source} · {key}
        </span>
      </span>
      {Date.parse(expires_at) < Date.now() && (
        <Badge tone="bad">Expired {moment(expires_at)}</Badge>
      )}
      <Button action={refreshing} work={() => post(url`/ui/api/markets/${name}/refresh`)}>
        Refresh
      </Button>
      <button class="button danger" aria-label={`Remove ${name}`} onClick={() => setDoomed(name)}>
        Remove
      </button>
    </li>
  );
  const tools = (
    <button class="button" onClick={() => setAsking(true)}>
      Add a market
    </button>
  );
  return (
    <Page
      title="Markets"
      about="A package is verified and audited here, whatever its market says of it."
      tools={tools}
    >
      <Await loaded={loaded}>
        {(markets) =>
          markets.length ? (
            <>
              <Card title="Followed">
                <ul class="list">{markets.map(one)}</ul>
                <Problem failure={refreshing.failure} />
              </Card>
              <Packages key={JSON.stringify(markets)} />
            </>
          ) : (
            <Card>
              <Empty title="You follow no market">
                <p>
                  A market is a signed list of skills in a folder, a git repository or a website.
                  thenar comes with none.
                </p>
              </Empty>
            </Card>
          )
        }
      </Await>
      {asking && (
        <FormDialog title="Add a market" yes="Add" submit={add} close={() => setAsking(false)}>
          <Field label="Source" hint="A folder, an https:// address or a git repository">
            <input name="source" required />
          </Field>
          <Field
            label="Key (optional)"
            hint="Its SHA256: fingerprint. Without one, the key that it has now is pinned."
          >
            <input name="key" />
          </Field>
          <Field label="Name (optional)" hint="What to call it here, if not its own name">
            <input name="name" />
          </Field>
        </FormDialog>
      )}
      {doomed && (
        <Confirmation
          title={`Stop following ${doomed}?`}
          yes="Remove it"
          work={() => post(url`/ui/api/markets/${doomed}/remove`).then(loaded.reload)}
          close={() => setDoomed(undefined)}
        >
          Its packages stay installed, but get no more updates or revocations from it.
        </Confirmation>
      )}
    </Page>
  );
}
