import { useEffect, useRef, useState } from "preact/hooks";
import { failureOf, get } from "./api";
import type { Failure } from "./records";

const HIDDEN_PACE = 2000;

export const sleep = (ms: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, ms));

export interface Loaded<T> {
  data?: T;
  failure?: Failure;
  reload: () => void;
}

/** Fetches `path`, and again after `every` milliseconds for as long as `more` says so. */
export function useLoad<T>(
  path: string | null,
  every?: number,
  more?: (data: T) => boolean,
): Loaded<T> {
  const [state, setState] = useState<{ path?: string; data?: T; failure?: Failure }>({});
  const [round, setRound] = useState(0);
  const wantsMore = useRef(more);
  useEffect(() => {
    if (path === null) return;
    const { signal, abort } = stopper();
    const follow = async (): Promise<void> => {
      for (let again = true; again && !signal.aborted;) {
        again = every !== undefined;
        try {
          const data = await get<T>(path);
          if (!signal.aborted) setState({ path, data });
          again &&= wantsMore.current?.(data) ?? true;
        } catch (thrown) {
          const failure = failureOf(thrown);
          if (!signal.aborted)
            setState((old) => ({ ...(old.path === path ? old : {}), path, failure }));
          again &&= failure.code !== "NOT_FOUND";
        }
        await sleep(Math.max(every ?? 0, document.hidden ? HIDDEN_PACE : 0));
      }
    };
    void follow();
    return abort;
  }, [path, every, round]);
  return { ...(state.path === path ? state : {}), reload: () => setRound((old) => old + 1) };
}

export function stopper(): { signal: AbortSignal; abort: () => void } {
  const controller = new AbortController();
  return { signal: controller.signal, abort: () => controller.abort() };
}

export interface Action {
  busy: boolean;
  failure?: Failure;
  /** Does nothing while earlier work is under way. */
  run: (work: () => Promise<unknown>) => void;
}

export function useAction(after?: () => void): Action {
  const [state, setState] = useState<{ busy: boolean; failure?: Failure }>({ busy: false });
  const busy = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    const failure = await work().then(() => undefined, failureOf);
    busy.current = false;
    setState({ busy: false, failure });
    after?.();
  };
  return { ...state, run: (work) => void run(work) };
}

/** A value that follows an event of the window or the document. */
export function useWatched<T>(target: EventTarget, event: string, read: () => T): T {
  const [, setCount] = useState(0);
  useEffect(() => {
    const changed = (): void => setCount((count) => count + 1);
    target.addEventListener(event, changed);
    return () => target.removeEventListener(event, changed);
  }, [target, event]);
  return read();
}

/** A string that this browser keeps. */
export function useKept(key: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(key) ?? "");
  const keep = (next: string): void => {
    localStorage.setItem(key, next);
    setValue(next);
  };
  return [value, keep];
}

/** It lives only in this tab's memory, since a form may hold a password. */
export const remembered = new Map<string, unknown>();

/** State that is still there when the person comes back to the page. */
export function useRemembered<T>(key: string, first: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() =>
    remembered.has(key) ? (remembered.get(key) as T) : first,
  );
  const remember = (next: T): void => {
    remembered.set(key, next);
    setValue(next);
  };
  return [value, remember];
}

export const useHidden = (): boolean =>
  useWatched(document, "visibilitychange", () => document.hidden);
