// The server's records. `../build` generates `openapi` from the server's OpenAPI document.

import type { components } from "../openapi";

type Schemas = components["schemas"];

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export type Bounds = [left: number, top: number, right: number, bottom: number];
export type Point = [x: number, y: number];

/** The document does not give the length of these arrays. */
export interface Aim extends Required<Schemas["Aim"]> {
  bounds: Bounds;
  display: Point;
}

/** The document lets a field be absent, but the server always sends it, as null if need be. */
type Received<T> = unknown extends T
  ? Json
  : T extends Schemas["Aim"]
    ? Aim
    : T extends object
      ? { [Key in keyof T]-?: Received<T[Key]> }
      : T;

export type Approval = Received<Schemas["Approval"]>;
export type Artifact = Received<Schemas["Artifact"]>;
export type Comparison = Received<Schemas["Comparison"]>;
export type Decision = Received<Schemas["Decision"]>;
export type Device = Received<Schemas["DeviceInfo"]>;
export type DeviceList = Received<Schemas["Devices"]>;
export type Draft = Received<Schemas["Draft"]>;
export type Effect = Schemas["Effect"];
export type Emulator = Received<Schemas["Emulator"]>;
export type EmulatorList = Received<Schemas["Emulators"]>;
export type Gesture = Schemas["Gesture"];
export type MetricChange = Received<Schemas["MetricChange"]>;
export type ProviderStatus = Received<Schemas["ProviderStatus"]>;
export type Readiness = Received<Schemas["Readiness"]>;
export type Refusal = Received<Schemas["Refusal"]>;
export type Step = Received<Schemas["Step"]>;

/** The server's error, or one that a page makes, which has fewer fields. */
export type Failure = Pick<Schemas["Error"], "code" | "message"> & Partial<Schemas["Error"]>;

/** The document does not say that an input is an object. */
export interface Task extends Received<Schemas["Task"]> {
  input: Record<string, Json> | null;
}

export interface TaskList extends Received<Schemas["Tasks"]> {
  tasks: Task[];
}

export const OPEN = ["queued", "running", "waiting"] as const;
export const STATUSES = [
  ...OPEN,
  "succeeded",
  "failed",
  "cancelled",
  "timed_out",
  "interrupted",
] as const satisfies Schemas["Status"][];

export const isOpen = (task: Task): boolean => OPEN.some((status) => status === task.status);

// The rest come from routes under /ui/api, which the document does not describe.

export interface Activity {
  device: string | null;
  /** The phones are a lab's, so skills, policy and the audit log are each node's. */
  lab: boolean;
  approvals: Approval[];
  takeovers: Received<Schemas["Takeover"]>[];
  tasks: Task[];
  /** The name of each token, by its id. */
  callers: Record<string, string>;
}

export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: Json[];
  default?: Json;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Permissions {
  name: string;
  description: string;
  may: string[];
  apps: string[];
  calls: string[];
  secrets: string[];
}

export interface Skill extends Permissions {
  input: Schema | null;
  package: string;
  version: string;
  origin: "built_in" | "installed";
  digest: string;
  key: string | null;
  revoked: string | null;
  market: string | null;
  /** A newer version that its market lists. */
  update: string | null;
}

export interface Finding {
  level: "fail" | "warn";
  check: string;
  basis: string;
  message: string;
}

export interface Audit {
  passed: boolean;
  package: string;
  version: string;
  digest: string;
  skills: (Permissions & { policy: ({ apps: string[] } & Record<Effect, string[]>)[] })[];
  findings: Finding[];
}
