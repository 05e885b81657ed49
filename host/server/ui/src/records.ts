// The parts of the server's records that the pages read.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface Failure {
  code: string;
  message: string;
  hint?: string | null;
  outcome?: string;
}

export type Bounds = [left: number, top: number, right: number, bottom: number];
export type Point = [x: number, y: number];

export interface Aim {
  bounds: Bounds;
  display: Point;
  picture: string | null;
}

export type Effect = "allow" | "ask" | "deny";

export interface Step {
  number: number;
  skill: string;
  action: string;
  target: string;
  status: "pending" | "done" | "rejected" | "failed" | "unknown";
  app: string | null;
  element: string | null;
  aim: Aim | null;
  decision: { effect: Effect; rule: string; reason: string } | null;
  changed: boolean | null;
  error: Failure | null;
  evidence: string | null;
  duration_ms: number | null;
}

export interface Approval {
  id: string;
  task: string;
  skill: string;
  publisher: string;
  device: string;
  app: string;
  action: string;
  element: string | null;
  aim: Aim | null;
  effect: string;
  rule: string;
  screen_text: string[];
  impact: Json;
  summary: string;
  expires_at: string;
}

export interface Artifact {
  id: string;
  media_type: string;
  bytes: number;
  deleted_at: string | null;
}

export const OPEN = ["queued", "running", "waiting"] as const;
export const STATUSES = [...OPEN, "succeeded", "failed", "cancelled", "timed_out", "interrupted"] as const;

export interface Task {
  id: string;
  skill: string;
  device: string;
  caller: string;
  status: (typeof STATUSES)[number];
  verified: boolean;
  paused: boolean;
  checks: { condition: string; source: string; passed: boolean; counted: boolean }[];
  input: Record<string, Json> | null;
  output: Json;
  error: Failure | null;
  steps: Step[];
  rounds: { number: number; model: string | null; text: string; calls: { skill: string; input: Json }[] }[];
  approval: Approval | null;
  artifacts: Artifact[];
  notes: string[];
  logs: { level: string; message: string }[];
  created_at: string;
  duration_ms: number | null;
}

export const isOpen = (task: Task): boolean => OPEN.some((status) => status === task.status);

export interface Activity {
  device: string | null;
  approvals: Approval[];
  takeovers: { device: string; by: string; since: string }[];
  tasks: Task[];
}

export interface Device {
  id: string;
  state: string;
  model: string | null;
  problem: Failure | null;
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
