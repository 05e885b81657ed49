// thenar.d.ts documents these.

/** @import * as api from "./thenar.js" */
import { ask, skills } from "./host.js";

export { Failure } from "./host.js";

/** @type {typeof api.plain} */
export const plain = (text) =>
  text
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2007\u2009\u202f]/g, " ")
    .replace(/[\u2018\u2019]/g, "'")
    .replace(/[\u201c\u201d]/g, '"')
    .replace(/[\u00ad\u200b\u200e\u200f\u2060]/g, "");

/**
 * What is added to the host's record is not enumerable, apart from `partial`, and so stays out of a skill's output.
 * @type {(raw: api.Element & { extra: string[][] }) => api.Element}
 */
function element(raw) {
  /** @type {(state: string) => boolean} */
  const includes = (state) => raw.states.indexOf(state === "on" ? "checked" : state === "off" ? "unchecked" : state) >= 0;
  /** @type {(name: string) => boolean} */
  const isNamed = (name) => raw.labels.some((own) => plain(own).toLowerCase() === plain(name).toLowerCase());
  const partial = raw.extra.some(([key, value]) => key === "match" && value === "partial");
  Object.defineProperty(raw.states, "includes", { value: includes });
  return Object.defineProperties(
    { ...raw, partial },
    { on: { value: includes("on"), writable: true }, isNamed: { value: isNamed } },
  );
}

/** @type {typeof api.FOCUSED_FIELD} */
export const FOCUSED_FIELD = "role=field focused=true";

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

/** @type {typeof api.setSlider} */
export const setSlider = (target, percent) => ask("gesture", "setSlider", target, percent);

/** @type {typeof api.drag} */
export const drag = (target, to) => ask("gesture", "drag", target, to);

/** @type {typeof api.pinch} */
export const pinch = (scale, { within } = {}) => ask("gesture", "pinch", within, scale);

/** @type {typeof api.multiTap} */
export const multiTap = (target, count = 2) => ask("gesture", "multiTap", target, count);

/** @type {typeof api.swipeBetween} */
export const swipeBetween = ([fromX, fromY], [toX, toY], { durationMs = 300 } = {}) =>
  ask("gesture", "swipeBetween", fromX, fromY, toX, toY, durationMs);

/** @type {typeof api.typeText} */
export const typeText = (target, text) => ask("text", "typeText", target, text);

/** @type {typeof api.appendText} */
export const appendText = (target, text) => ask("text", "appendText", target, text);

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

/** @type {typeof api.listApps} */
export const listApps = ({ filter = "", kind = "all", limit = 100 } = {}) => JSON.parse(ask("inspect", "listApps", filter, kind, limit));

/** @type {typeof api.inspectApp} */
export const inspectApp = (app) => JSON.parse(ask("inspect", "inspectApp", app));

/** @type {typeof api.installApp} */
export const installApp = (apk) => JSON.parse(ask("install", "installApp", apk));

/** @type {typeof api.stopApp} */
export const stopApp = (app) => JSON.parse(ask("lifecycle", "stopApp", app));

/** @type {typeof api.clearData} */
export const clearData = (app) => JSON.parse(ask("lifecycle", "clearData", app));

/** @type {typeof api.uninstallApp} */
export const uninstallApp = (app) => JSON.parse(ask("lifecycle", "uninstallApp", app));

/** @type {typeof api.coldLaunch} */
export const coldLaunch = (app) => JSON.parse(ask("setup", "coldLaunch", app));

/** @type {typeof api.openLink} */
export const openLink = (app, url) => JSON.parse(ask("setup", "openLink", app, url));

/** @type {typeof api.setPermission} */
export const setPermission = (app, permission, granted) => JSON.parse(ask("setup", "setPermission", app, permission, granted));

/** @type {typeof api.rotate} */
export const rotate = (orientation) => JSON.parse(ask("setup", "rotate", orientation));

/** @type {typeof api.captureLogs} */
export const captureLogs = (app, { level = "info", lines = 500 } = {}) => JSON.parse(ask("logs", "captureLogs", app, level, lines));

/** @type {typeof api.measure} */
export const measure = () => JSON.parse(ask("metrics", "measure"));

/** @type {typeof api.captureBundle} */
export const captureBundle = (app) => JSON.parse(ask("bundle", "captureBundle", app));

/** @type {typeof api.startRecording} */
export const startRecording = ({ video = true, audio = false, seconds = 0 } = {}) =>
  JSON.parse(ask("recording", "startRecording", video, audio, seconds));

/** @type {typeof api.stopRecording} */
export const stopRecording = (id) => JSON.parse(ask("recording", "stopRecording", id));

/** @type {typeof api.listRecordings} */
export const listRecordings = () => JSON.parse(ask("recording", "listRecordings"));

/** @type {typeof api.deviceInfo} */
export const deviceInfo = () => JSON.parse(ask("info", "deviceInfo"));

/** @type {typeof api.wake} */
export const wake = () => JSON.parse(ask("state", "wake"));

/** @type {typeof api.listNotifications} */
export const listNotifications = (app, { limit = 20 } = {}) =>
  JSON.parse(ask("notifications", "listNotifications", app, limit));

/** @type {typeof api.openNotification} */
export const openNotification = (id) => JSON.parse(ask("notifications", "openNotification", id));

/** @type {typeof api.readClipboard} */
export const readClipboard = () => JSON.parse(ask("clipboard", "readClipboard"));

/** @type {typeof api.setClipboard} */
export const setClipboard = (text) => JSON.parse(ask("state", "setClipboard", text));

/** @type {typeof api.setState} */
export const setState = (name, value, { app, restore = false } = {}) =>
  JSON.parse(ask("state", "setState", name, value, app, restore));

/** @type {typeof api.addMedia} */
export const addMedia = (file, { restore = false } = {}) => JSON.parse(ask("media", "addMedia", file, restore));

/** @type {typeof api.readText} */
export const readText = ({ bounds = false } = {}) => ask("vision", "readText", bounds);

/** @type {typeof api.locate} */
export const locate = (description) => element(ask("vision", "locate", description));

/** @type {typeof api.tapPoint} */
export const tapPoint = (x, y, { picture } = {}) => ask("point", "tapPoint", x, y, picture);

/** @type {typeof api.call} */
export const call = (name, input = {}) => JSON.parse(ask("call", "callSkill", name, JSON.stringify(input)));

/** @type {typeof api.payments} */
export const payments = () => ask("history", "payments");

/** @type {typeof api.log} */
export const log = (message) => ask("log", "write", "info", String(message));

/** @type {typeof api.quote} */
export const quote = (text) => `"${String(text).replace(/["\\]/g, "\\$&")}"`;

/** @type {typeof api.label} */
export const label = (text) => `label=${quote(text)}`;
