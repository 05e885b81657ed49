import type { VNode } from "preact";
import { content } from "../api";
import { size } from "../format";
import type { Artifact } from "../records";
import { Card } from "./kit";

function Preview({ artifact: { id, media_type } }: { artifact: Artifact }): VNode {
  if (media_type.startsWith("video/"))
    return <video class="media" controls preload="metadata" src={content(id)} />;
  if (media_type.startsWith("audio/"))
    return <audio controls preload="metadata" src={content(id)} />;
  return (
    <>
      {media_type.startsWith("image/") && (
        <img class="media" src={content(id)} alt="A screenshot" />
      )}
    </>
  );
}

export const Artifacts = ({ artifacts }: { artifacts: Artifact[] }): VNode => (
  <Card title="Artifacts">
    {artifacts.map((artifact) => (
      <div class="stack" key={artifact.id}>
        {!artifact.deleted_at && <Preview artifact={artifact} />}
        <p class="soft">
          {artifact.deleted_at ? (
            `${artifact.id} has been deleted`
          ) : (
            <a href={content(artifact.id)} download={artifact.id}>
              {artifact.id}
            </a>
          )}
          {` · ${artifact.media_type} · ${size(artifact.bytes)}`}
        </p>
      </div>
    ))}
  </Card>
);
