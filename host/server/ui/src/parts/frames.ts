import { useEffect, useState } from "preact/hooks";
import { failureOf, request, url } from "../api";
import { sleep, stopper, useWatched } from "../hooks";
import type { Failure, Point } from "../records";

const PACE = 400;
const PACE_AFTER_FAILURE = 2000;

export interface Frame {
  src: string;
  display: Point;
  /** What one input may spend. */
  reference: string | null;
  /** The `epoch` in which it was asked for. */
  epoch: number;
}

export async function fetchFrame(
  device: string,
  epoch: number,
  signal?: AbortSignal,
): Promise<Frame> {
  const answer = await request(url`/v1/devices/${device}/frame`, { signal });
  const image = new Image();
  image.src = URL.createObjectURL(await answer.blob());
  await image.decode();
  return {
    src: image.src,
    display: [image.width, image.height],
    reference: answer.headers.get("thenar-frame"),
    epoch,
  };
}

export function useRevoking(frame?: Frame): void {
  useEffect(() => () => URL.revokeObjectURL(frame?.src ?? ""), [frame]);
}

/** The device's screen, for as long as the tab is visible. A new `epoch` asks for a frame at once. */
export function useFrames(device: string, epoch = 0): { frame?: Frame; failure?: Failure } {
  const [state, setState] = useState<{ frame?: Frame; failure?: Failure }>({});
  const hidden = useWatched(document, "visibilitychange", () => document.hidden);
  useRevoking(state.frame);
  useEffect(() => {
    if (hidden) return;
    const { signal, abort } = stopper();
    const follow = async (): Promise<void> => {
      while (!signal.aborted) {
        const next = await fetchFrame(device, epoch, signal).then(
          (frame) => ({ frame }),
          (thrown) => ({ failure: failureOf(thrown) }),
        );
        if (!signal.aborted) setState(next);
        await sleep("frame" in next ? PACE : PACE_AFTER_FAILURE);
      }
    };
    void follow();
    return abort;
  }, [device, epoch, hidden]);
  return state;
}
