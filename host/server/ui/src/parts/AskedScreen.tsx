// The live screen beside a question. Its target is boxed only for as long as it is there.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, url } from "../api";
import { sleep, stopper } from "../hooks";
import type { Aim, Approval } from "../records";
import { Live } from "./Live";

const PACE = 250;
const BETWEEN_READS = 2000;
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

const differ = (one?: Uint8ClampedArray, other?: Uint8ClampedArray): boolean =>
  Boolean(other && one?.some((value, place) => Math.abs(value - other[place]!) > CHANGED_BY));

export function AskedScreen({ approval: { id, device, aim } }: { approval: Approval }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const [firstAim] = useState(aim);
  const [isInPlace, setInPlace] = useState<boolean>();
  // The server reads the screen now, and again once the picture has changed under the box.
  useEffect(() => {
    if (!firstAim) return;
    const { signal, abort } = stopper();
    const look = (): Uint8ClampedArray | undefined => {
      const picture = holder.current?.querySelector<Picture>("video:not([hidden]), img");
      return picture ? sample(picture, firstAim) : undefined;
    };
    const follow = async (): Promise<void> => {
      while (!signal.aborted) {
        let checked = look();
        const answer = await get<boolean>(url`/ui/api/approvals/${id}/target`).catch(
          () => undefined,
        );
        setInPlace(answer);
        while (answer !== undefined && !signal.aborted && !differ((checked ??= look()), look()))
          await sleep(PACE);
        setInPlace((was) => (was ? undefined : was));
        await sleep(BETWEEN_READS);
      }
    };
    void follow();
    return abort;
  }, [id, firstAim]);
  const note = isInPlace === false ? "The target is no longer where it was." : undefined;
  return (
    <div ref={holder} class="contents">
      <Live device={device} aim={isInPlace ? firstAim : null} note={note} />
    </div>
  );
}
