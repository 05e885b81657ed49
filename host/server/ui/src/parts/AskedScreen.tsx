// The live screen beside a question. Its target is boxed only for as long as it is there.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { url } from "../api";
import { useLoad } from "../hooks";
import type { Aim, Approval } from "../records";
import { Live } from "./Live";

const PACE = 250;
const COLUMNS = 24;
const ROWS = 6;
/** Of 255. Compression moves a cell's colour by less. */
const CHANGED_BY = 32;

type Picture = HTMLImageElement | HTMLVideoElement;

/** The colours of a coarse grid over the target. */
function sample(
  picture: Picture,
  { bounds: [left, top, right, bottom], display }: Aim,
): Uint8ClampedArray | undefined {
  const width =
    picture instanceof HTMLVideoElement
      ? picture.videoWidth
      : picture.complete && picture.naturalWidth;
  if (!width) return undefined;
  const scale = width / display[0];
  const context = document.createElement("canvas").getContext("2d")!;
  context.imageSmoothingQuality = "high";
  context.drawImage(
    picture,
    left * scale,
    top * scale,
    (right - left) * scale,
    (bottom - top) * scale,
    0,
    0,
    COLUMNS,
    ROWS,
  );
  return context.getImageData(0, 0, COLUMNS, ROWS).data;
}

export function AskedScreen({ approval: { id, device, aim } }: { approval: Approval }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const [firstAim] = useState(aim);
  // The server reads the screen now, and again whenever the picture has changed under the box.
  const [changes, setChanges] = useState(0);
  const inPlace = useLoad<boolean>(
    firstAim && url`/ui/api/approvals/${id}/target?change=${String(changes)}`,
  );
  useEffect(() => {
    if (!firstAim) return;
    let last: Uint8ClampedArray | undefined;
    const timer = setInterval(() => {
      const picture = holder.current?.querySelector<Picture>("video:not([hidden]), img");
      const now = picture && sample(picture, firstAim);
      if (!now) return;
      if (last?.some((value, place) => Math.abs(value - now[place]!) > CHANGED_BY))
        setChanges((count) => count + 1);
      last = now;
    }, PACE);
    return () => clearInterval(timer);
  }, [firstAim]);
  const note = inPlace.data === false ? "The target is no longer where it was." : undefined;
  return (
    <div ref={holder} class="contents">
      <Live device={device} aim={inPlace.data ? firstAim : null} note={note} />
    </div>
  );
}
