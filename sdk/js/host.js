// Connects functions to the component's imports and its one export.

export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {Record<string, unknown>} details
   */
  constructor(code, message, hint = "", details = {}) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.details = details;
    this.outcome = "";
  }
}

/** @type {Map<string, (input: any) => unknown>} */
export const skills = new Map();

/**
 * The entry module adds the interfaces that the manifest declares, and no others exist.
 * @type {Record<string, Record<string, Function>>}
 */
export const interfaces = {};

/** @type {(capability: string, name: string, ...values: unknown[]) => any} */
export function ask(capability, name, ...values) {
  if (!interfaces[capability]) {
    throw new Failure("CAPABILITY_DENIED", `${capability} is not declared`, "", { capability });
  }
  try {
    return interfaces[capability][name](...values);
  } catch (/** @type {any} */ error) {
    if (!error?.payload) throw error;
    const { code, message, hint, details, outcome } = error.payload;
    throw Object.assign(new Failure(code, message, hint, JSON.parse(details)), { outcome });
  }
}

/**
 * The skill's own frames. `thenarLines` has the place in the sources of each line of the bundle.
 * @type {(error: any) => string}
 */
function stackOf(error) {
  const places = Reflect.get(globalThis, "thenarLines") ?? [];
  const frames = [...String(error?.stack).matchAll(/^([\w$]*)[^@\n]*@.*main\.js:(\d+):\d+$/gm)];
  return frames
    .filter(([, , line]) => places[Number(line) - 1])
    .map(([, name, line]) => places[Number(line) - 1] + (name && ` in ${name}`))
    .join("\n");
}

/** @type {(name: string, input: string) => Promise<string>} */
export const run = (name, input) => runWith(stackOf, name, input);

/** @type {(stackOf: (error: any) => string, name: string, input: string) => Promise<string>} */
export async function runWith(stackOf, name, input) {
  try {
    const skill = skills.get(name);
    if (!skill) throw new Failure("SKILL_FAILED", `${name} is in skill.toml, but skill("${name}", …) was not called`);
    return JSON.stringify((await skill(JSON.parse(input))) ?? {});
  } catch (error) {
    const { code, message, hint, details } = error instanceof Failure ? error : new Failure("SKILL_FAILED", `${error}`);
    throw { code, message, hint, outcome: "", details: JSON.stringify(details), extra: [["stack", stackOf(error)]] };
  }
}
