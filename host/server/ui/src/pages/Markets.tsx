import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, query, url } from "../api";
import { counted, moment } from "../format";
import { useAction, useLoad } from "../hooks";
import {
  Await,
  Badge,
  Button,
  Card,
  Dialog,
  Empty,
  Field,
  Form,
  Page,
  Problem,
  text,
} from "../parts/kit";
import { Allowed, Consent, type Source } from "../parts/Review";
import type { Finding, Permissions } from "../records";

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

interface Shelf {
  markets: Market[];
  found: Found[];
}

function Package({
  found: { market, listing },
  review,
}: {
  found: Found;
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
  const [words, setWords] = useState("");
  const [source, setSource] = useState<Source>();
  const loaded = useLoad<Shelf>(`/ui/api/markets?${query({ words })}`);
  return (
    <Card title="Packages">
      <input
        type="search"
        aria-label="Search"
        placeholder="Search by name, purpose or app"
        onInput={(event) => setWords(event.currentTarget.value)}
      />
      <Await loaded={loaded}>
        {({ found }) =>
          found.length ? (
            <div class="columns">
              {found.map((one) => (
                <Package key={one.market + one.listing.name} found={one} review={setSource} />
              ))}
            </div>
          ) : (
            <Empty title="No package is found" />
          )
        }
      </Await>
      {source && <Consent source={source} close={() => setSource(undefined)} />}
    </Card>
  );
}

export function Markets(): VNode {
  const loaded = useLoad<Shelf>("/ui/api/markets");
  const [asking, setAsking] = useState(false);
  const [refreshing, adding] = [useAction(loaded.reload), useAction(loaded.reload)];
  const add = async (fields: FormData): Promise<void> => {
    await post("/ui/api/markets", {
      source: text(fields, "source").trim(),
      key: text(fields, "key").trim() || null,
    });
    setAsking(false);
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
        {({ markets }) =>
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
        <Dialog title="Add a market" close={() => setAsking(false)}>
          <Form action={adding} submit={add}>
            <Field label="Source" hint="A folder, an https:// address or a git repository">
              <input name="source" required />
            </Field>
            <Field
              label="Key (optional)"
              hint="Its SHA256: fingerprint. Without one, the key that it has now is pinned."
            >
              <input name="key" />
            </Field>
            <div class="row">
              <Button action={adding} kind="primary">
                Add
              </Button>
            </div>
          </Form>
        </Dialog>
      )}
    </Page>
  );
}
