// thenar.d.ts documents these.

/** @import * as api from "./thenar.js" */
import { ask, skills } from "./host.js";

export { Failure } from "./host.js";

/** @type {(raw: api.Element & { extra: string[][] }) => api.Element} */
const element = (raw) => ({ ...raw, partial: raw.extra.some(([key, value]) => key === "match" && value === "partial") });

/** @type {typeof api.skill} */
export const skill = (name, run) => void skills.set(name, run);

/** @type {typeof api.look} */
export const look = ({ since, bounds = false, skip = 0 } = {}) => ask("observe", "lookWith", since, bounds, skip);

/** @type {typeof api.find} */
export const find = (target) => ask("observe", "find", target).map(element);

/** @type {typeof api.exists} */
export const exists = (target) => find(target).some(({ partial }) => !partial);

/** @type {typeof api.waitUntil} */
export const waitUntil = (condition, seconds = 10) => ask("observe", "waitUntil", condition, Math.round(seconds * 1000));

/** @type {typeof api.tap} */
export const tap = (target) => ask("tap", "tapElement", target);

/** @type {typeof api.longPress} */
export const longPress = (target) => ask("tap", "longPress", target);

/** @type {typeof api.swipe} */
export const swipe = (direction, { within, percent = 60 } = {}) => ask("swipe", "swipe", direction, within, percent);

/** @type {typeof api.scroll} */
export const scroll = (direction, { within } = {}) => ask("swipe", "scroll", direction, within);

/** @type {typeof api.scrollTo} */
export const scrollTo = (target, { direction, within, maxScrolls = 20 } = {}) =>
  ask("swipe", "scrollTo", target, direction, within, maxScrolls);

/** @type {typeof api.collect} */
export const collect = (target, { direction, within, maxScrolls = 20 } = {}) => {
  const found = ask("swipe", "collect", target, direction, within, maxScrolls);
  return { ...found, elements: found.elements.map(element) };
};

/** @type {typeof api.typeText} */
export const typeText = (target, text) => ask("text", "typeText", target, text);

/** @type {typeof api.typeSecret} */
export const typeSecret = (target, name) => ask("text", "typeSecret", target, name);

/** @type {typeof api.pressKey} */
export const pressKey = (key) => ask("keys", "pressKey", key);

/** @type {typeof api.openApp} */
export const openApp = (app, { fromStart = false } = {}) => ask("launch", "openApp", app, fromStart);

/** @type {typeof api.openSettings} */
export const openSettings = (panel) => ask("launch", "openSettings", panel);

/** @type {typeof api.finishVerify} */
export const finishVerify = (...conditions) => ask("verify", "finishVerify", conditions);

/** @type {typeof api.screenshot} */
export const screenshot = ({ maxSide, marks = false } = {}) => ask("screenshot", "capture", maxSide, marks);

/** @type {typeof api.call} */
export const call = (name, input = {}) => JSON.parse(ask("call", "callSkill", name, JSON.stringify(input)));

/** @type {typeof api.log} */
export const log = (message) => ask("log", "write", "info", String(message));

/** @type {typeof api.quote} */
export const quote = (text) => `"${String(text).replace(/["\\]/g, "\\$&")}"`;

/** @type {typeof api.label} */
export const label = (text) => `label=${quote(text)}`;
