import type { Json, Step, Task } from "./records";

export const words = (name: string): string => name.replaceAll("_", " ");

/** A name such as com.example.shop keeps its case. */
export const sentence = (text: string): string =>
  text.replace(/^[a-z](?=[a-z']*([ ,]|$))/, (first) => first.toUpperCase());

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

export const duration = (ms: number | null): string =>
  ms === null ? "" : ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;

export const moment = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const size = (bytes: number): string =>
  bytes < 1 << 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;

export const plain = (value: Json): string =>
  typeof value === "string" ? value : JSON.stringify(value);

/** What a step was aimed at. For a key or a swipe, the target is the key or the direction. */
export const subject = (step: Step): string =>
  ["key", "swipe", "scroll"].includes(step.action) ? step.target : (step.element ?? step.target);

/** What a task was asked to do, in a line. */
export const gist = ({ input }: Task): string =>
  plain(
    input?.["goal"] ??
      Object.values(input ?? {})
        .map(plain)
        .join(", "),
  );

export const lines = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
