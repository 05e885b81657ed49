import { useEffect, useState } from "preact/hooks";
import { failureOf, request, url } from "../api";
import { sleep, stopper, useHidden } from "../hooks";
import type { Failure, Point } from "../records";

const PACE = 400;
const PACE_AFTER_FAILURE = 2000;

export interface Frame {
  src: string;
  display: Point;
  /** During a takeover, it tells one window from another. */
  window: string | null;
}

export async function fetchFrame(device: string, signal?: AbortSignal): Promise<Frame> {
  const answer = await request(url`/v1/devices/${device}/frame`, { signal });
  const image = new Image();
  image.src = URL.createObjectURL(await answer.blob());
  await image.decode();
  return {
    src: image.src,
    display: [image.width, image.height],
    window: answer.headers.get("thenar-window"),
  };
}

export function useRevoking(frame?: Frame): void {
  useEffect(() => () => URL.revokeObjectURL(frame?.src ?? ""), [frame]);
}

/** Pictures of the device, for as long as the tab is visible. A new `epoch` asks for one at once. */
export function useFrames(device: string | null, epoch = 0): { frame?: Frame; failure?: Failure } {
  const [state, setState] = useState<{ frame?: Frame; failure?: Failure }>({});
  const hidden = useHidden();
  useRevoking(state.frame);
  useEffect(() => {
    if (device === null) setState({});
    if (device === null || hidden) return;
    const { signal, abort } = stopper();
    const follow = async (): Promise<void> => {
      while (!signal.aborted) {
        const next = await fetchFrame(device, signal).then(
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
