// A person's inputs during a takeover. They wait their turn, and none is dropped in silence.

import { useRef, useState } from "preact/hooks";
import { failureOf, get, post, refusal, url } from "../api";
import { counted } from "../format";
import { sleep } from "../hooks";
import type { Failure, Gesture, Point } from "../records";

const GLANCE_TRIES = 20;
const MAX_WAITING = 50;

export interface Glance {
  /** What one input may spend. */
  reference: string;
  window: string;
  display: Point | null;
}

interface Input {
  device: string;
  gesture: Gesture;
  /** Is called with its text, if that was the only text that did not arrive. */
  giveBack?: (text: string) => void;
  /** The one that the person saw. A key such as Home is for whatever is in front. */
  window?: string | null;
}

async function send({ device, gesture, window }: Input): Promise<void> {
  // There is no reference while another tab's input is under way.
  for (let tries = 0; tries < GLANCE_TRIES; tries++) {
    const now = await get<Glance | null>(url`/ui/api/devices/${device}/glance`);
    if (now && window && window !== now.window) {
      throw refusal({
        code: "STALE_FRAME",
        message: "nothing was sent, because another window has come to the front",
      });
    }
    if (now) {
      await post(url`/v1/devices/${device}/input`, { frame: now.reference, input: gesture }).catch(
        (thrown) => {
          const failure = failureOf(thrown);
          throw refusal(
            failure.code === "NO_ANSWER" ? { ...failure, outcome: "unknown" } : failure,
          );
        },
      );
      return;
    }
    await sleep(100);
  }
  throw refusal({
    code: "DEVICE_BUSY",
    message: "nothing was sent, because the phone is busy or no longer yours",
  });
}

export interface Inputs {
  add: (input: Input) => void;
  waiting: number;
  /** How many have ended. */
  ended: number;
  /** It stays until it is dismissed, since the person may go on clicking. */
  failure?: Failure;
  setFailure: (failure?: Failure) => void;
}

/** The shell holds them, so that they and their failure outlast the page on which they were made. */
export function useInputs(): Inputs {
  const queue = useRef<Input[]>([]);
  const [waiting, setWaiting] = useState(0);
  const [ended, setEnded] = useState(0);
  const [failure, setFailure] = useState<Failure>();
  const giveUp = (cause: Failure): void => {
    const dropped = queue.current.splice(0);
    const maybeArrived = cause.outcome === "unknown" ? 1 : 0;
    // Several texts may have been for several fields, so they are never joined.
    const texts = dropped
      .slice(maybeArrived)
      .flatMap(({ gesture, giveBack }) =>
        "text" in gesture ? [() => giveBack?.(gesture.text)] : [],
      );
    if (texts.length === 1) texts[0]!();
    const later =
      dropped.length > 1 ? `Not sent either: ${counted(dropped.length - 1, "later input")}.` : "";
    setFailure({ ...cause, hint: [later, cause.hint].filter(Boolean).join(" ") });
  };
  const drain = async (): Promise<void> => {
    for (let next = queue.current[0]; next; next = queue.current[0]) {
      try {
        await send(next);
        queue.current.shift();
      } catch (thrown) {
        giveUp(failureOf(thrown));
      }
      setWaiting(queue.current.length);
      setEnded((count) => count + 1);
    }
  };
  const add = (input: Input): void => {
    if (queue.current.length === MAX_WAITING) {
      if ("text" in input.gesture) input.giveBack?.(input.gesture.text);
      return setFailure({
        code: "LIMIT_EXCEEDED",
        message: "too many inputs wait, so the last was not sent",
      });
    }
    const isIdle = queue.current.push(input) === 1;
    setWaiting(queue.current.length);
    if (isIdle) void drain();
  };

  return { add, waiting, ended, failure, setFailure };
}
