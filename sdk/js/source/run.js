// `thenar skill test` runs this in a skill's folder, with the main file and a job: load, run or debug.

import inspector from "node:inspector";
import { register } from "node:module";
import { relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

import { interfaces, runWith } from "../host.js";

const DOES_NOT_LOAD = 65;
const ONLY_AS_COMPONENT = 69;
const [main, job] = process.argv.slice(2);

async function load() {
  register("./resolve.js", import.meta.url);
  try {
    await import(pathToFileURL(main).href);
  } catch (/** @type {any} */ error) {
    // The bundler takes some imports and some TypeScript that Node does not, and says where a syntax error is.
    if (error?.code?.startsWith?.("ERR_") || error instanceof SyntaxError) {
      console.error(`Node cannot load ${main}, so it is built instead: ${error.message}`);
      process.exit(ONLY_AS_COMPONENT);
    }
    console.error(error);
    process.exit(DOES_NOT_LOAD);
  }
}

/** @type {(key: string, value: any) => unknown} */
function withCamelCase(_key, value) {
  if (value?.constructor !== Object) return value;
  const fields = Object.entries(value);
  return Object.fromEntries(fields.map(([key, field]) => [key.replace(/_(.)/g, (_, next) => next.toUpperCase()), field]));
}

/** Each message is one line of JSON. */
function connect() {
  const { port1: channel, port2 } = new MessageChannel();
  const received = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { ticket: process.env.THENAR_BRIDGE, channel: port2, received };
  new Worker(new URL("./connection.js", import.meta.url), { workerData, transferList: [port2] });
  let taken = 0;
  return {
    /** @type {(message: unknown) => void} */
    send: (message) => channel.postMessage(JSON.stringify(message)),
    /** @type {() => any} */
    receive() {
      Atomics.wait(received, 0, taken++);
      const line = receiveMessageOnPort(channel)?.message;
      // thenar has ended the task.
      if (!line) process.exit(1);
      return JSON.parse(line, withCamelCase);
    },
  };
}

/** @type {(get: (name: string) => unknown) => object} */
const everyName = (get) => new Proxy({}, { get: (_, name) => get(String(name)) });

/** @type {(error: any) => string} */
function stackOf(error) {
  const frames = [...String(error?.stack).matchAll(/^ +at (?:async )?(?:(\S+) \()?(file:.*):(\d+):\d+\)?$/gm)];
  return frames
    .map(([, name, url, line]) => `${relative(".", fileURLToPath(url))}:${line}${name ? ` in ${name}` : ""}`)
    .filter((frame) => !frame.startsWith(".thenar"))
    .join("\n");
}

async function run() {
  const { send, receive } = connect();
  /** @type {(name: string, method: string, values: unknown[]) => unknown} */
  const call = (name, method, values) => {
    const snakeCase = method.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
    send({ Call: { interface: name, function: snakeCase, arguments: values } });
    const reply = receive();
    if (reply.Err) throw { payload: reply.Err };
    return reply.Ok;
  };
  /** @type {(name: string) => object} */
  const functionsOf = (name) => everyName((method) => (/** @type {unknown[]} */ ...values) => call(name, method, values));
  Object.setPrototypeOf(interfaces, everyName(functionsOf));
  const { name, input } = receive();
  send(await runWith(stackOf, name, input).then((Ok) => ({ Ok }), (Err) => ({ Err })));
}

if (job === "debug") {
  inspector.open();
  console.error("Waiting for a debugger, such as chrome://inspect or your editor's. It stops at `debugger;`.");
  inspector.waitForDebugger();
}
await load();
if (job === "load") process.exit(0);
await run();
