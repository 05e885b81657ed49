import type { Failure, Refusal } from "./records";

/** Fires when the server says that the cookie is no good. */
export const SIGNED_OUT = "signed-out";

/** Text from a phone or a skill must not be able to turn the words around it. */
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof Error && thrown.cause) return thrown.cause as Failure;
  return {
    code: "NO_ANSWER",
    message: "the server does not answer",
    hint: "Start it again with: thenar open",
  };
}

async function read<T>(answer: Response): Promise<T> {
  const plain = (_: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(REORDERING, "\ufffd") : value;
  return JSON.parse((await answer.text()) || "null", plain) as T;
}

export async function request(path: string, options?: RequestInit): Promise<Response> {
  const answer = await fetch(path, options);
  if (answer.ok) return answer;
  if (answer.status === 401) dispatchEvent(new Event(SIGNED_OUT));
  const { error } = await read<Refusal>(answer);
  throw new Error(error.message, { cause: error });
}

export const get = async <T>(path: string): Promise<T> => read(await request(path));

export const post = async <T = null>(path: string, body: object = {}): Promise<T> =>
  read(await request(path, { method: "POST", body: JSON.stringify(body) }));

/** The last request whose answer was lost, with its key. */
let unanswered: { body: string; key: string } | undefined;

/** Like `post`. If the answer is lost and the same is sent again, the server acts only once. */
export async function postOnce<T>(path: string, value: object): Promise<T> {
  const body = JSON.stringify(value);
  if (unanswered?.body !== body)
    unanswered = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const headers = { "idempotency-key": unanswered.key };
  const answer = await read<T>(await request(path, { method: "POST", body, headers }));
  unanswered = undefined;
  return answer;
}

/** An error of the page's own, which shows as the server's do. */
export const refusal = (failure: Failure): Error => new Error(failure.message, { cause: failure });

/** A path, in which each value stays one segment or one parameter. */
export const url = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Leaves out what is empty. */
export const query = (values: Record<string, string>): string =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

export const content = (artifact: string): string => url`/v1/artifacts/${artifact}/content`;
