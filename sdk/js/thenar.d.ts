// Write thenar skills in JavaScript or TypeScript. Each function is one call to the host, which throws a `Failure`
// if it fails; `wit/` documents them in full.

export type Direction = "up" | "down" | "left" | "right";

/** A point is x and y, in the pixels that bounds count in. */
export type Point = readonly [x: number, y: number];

export interface Element {
  /** A ref for exactly this element. */
  target: string;
  role: string;
  labels: string[];
  text: string;
  id: string;
  /** `includes` also knows the view's words: "on" for "checked", and "off" for "unchecked". */
  states: string[];
  bounds: { left: number; top: number; right: number; bottom: number };
  /** Its label only contains the one that was asked for. */
  partial: boolean;
  /** Whether it is a switch, box or radio button that is on. */
  readonly on: boolean;
  /** Whether this is one of its labels, whatever the case and the kinds of hyphen, space and quote. */
  isNamed(name: string): boolean;
}

/** The text with the hyphens, spaces and quotes of a keyboard. Android writes "Wi-Fi" with another hyphen. */
export function plain(text: string): string;

export interface Screen {
  inScope: boolean;
  app: string;
  activity: string;
  title: string;
  hash: string;
  view: string;
}

export interface Change {
  changed: boolean;
  newPage: boolean;
  settled: boolean;
  diff: string;
  screen: Screen;
}

export interface Collection {
  elements: Element[];
  complete: boolean;
  change: Change;
}

export interface Picture {
  artifact: string;
  mediaType: string;
  width: number;
  height: number;
}

/** Where and how far to look for a target. */
export interface Search {
  direction?: Direction;
  within?: string;
  maxScrolls?: number;
}

/** Why a call or a skill failed. Throw one to fail with a code of your own. */
export class Failure extends Error {
  constructor(code: string, message: string, hint?: string, details?: Record<string, unknown>);
  code: string;
  hint: string;
  details: Record<string, unknown>;
  outcome: string;
}

/** This target is the field that has the focus. */
export const FOCUSED_FIELD: string;

/** Makes `run` the skill called `name`. It takes the input, and gives the output or a promise of it. */
export function skill<Input = Record<string, any>>(name: string, run: (input: Input) => unknown): void;

/** The screen now. Its view can hold only what changed `since` a hash, have bounds, or `skip` lines. */
export function look(options?: { since?: string; bounds?: boolean; skip?: number }): Screen;
/** The exact matches, else the partial ones, else none. */
export function find(target: string): Element[];
/** Whether an element matches exactly. */
export function exists(target: string): boolean;
export function waitUntil(condition: string, seconds?: number): Screen;
export function tap(target: string): Change;
export function longPress(target: string): Change;
/** Moves a finger in `direction`, across `percent` of the screen or of the element `within`. */
export function swipe(direction: Direction, options?: { within?: string; percent?: number }): Change;
/** Shows more of what lies in `direction`. */
export function scroll(direction: Direction, options?: { within?: string }): Change;
/** Scrolls until `target` can be pressed. */
export function scrollTo(target: string, search?: Search): Change;
/** Scrolls to the end of a list, gathering what matches `target`. */
export function collect(target: string, search?: Search): Collection;
/** Moves a slider to `percent`, from 0 to 100. */
export function setSlider(target: string, percent: number): Change;
/** Holds `target`, carries it to `to`, and lets go. */
export function drag(target: string, to: string): Change;
/** Moves two fingers on the element `within`, or else on the page. A `scale` above 1 zooms in. */
export function pinch(scale: number, options?: { within?: string }): Change;
/** Taps two or three times in quick succession. The default is two. */
export function multiTap(target: string, count?: number): Change;
/** Moves a finger in a straight line. It takes 300 ms by default. */
export function swipeBetween(from: Point, to: Point, options?: { durationMs?: number }): Change;
/** Replaces what a field holds. */
export function typeText(target: string, text: string): Change;
/** Adds to the end of what a field holds. */
export function appendText(target: string, text: string): Change;
/** Has the host type a secret that the manifest names. */
export function typeSecret(target: string, name: string): Change;
export function pressKey(key: string): Change;
/** With `fromStart` the app opens on its first page, not where it was left. */
export function openApp(app: string, options?: { fromStart?: boolean }): Change;
export function openSettings(panel: string): Change;
/** Has the host check `conditions` on a fresh screen. Gives whether the task is verified. */
export function finishVerify(...conditions: string[]): boolean;
export function screenshot(options?: { maxSide?: number; marks?: boolean }): Picture;
/** The screen now, with the text that OCR finds. */
export function readText(options?: { bounds?: boolean }): Screen;
/** Where the operator's vision model sees what is described. */
export function locate(description: string): Element;
/** In the pixels of that picture, or else of the caller's last one. */
export function tapPoint(x: number, y: number, options?: { picture?: string }): Change;
/** Runs a skill that the manifest names in `calls`, and gives its output. */
export function call<Output = any>(skill: string, input?: object): Output;
/** Counts the task's actions that may have paid. Do not try steps again if it has risen since they began. */
export function payments(): number;
/** Adds a line to the task's log. */
export function log(message: string): void;
/** A literal for a target or condition. Whatever `text` holds, it stays one value. */
export function quote(text: string): string;
/** A target for this label, even if it looks like a ref or a term. */
export function label(text: string): string;

/** What the functions for apps, diagnostics and the phone's state give. `wit/` lists its fields. */
export type Report = Record<string, any>;

/** `filter` is part of an id. `kind` is all, user or system. */
export function listApps(options?: { filter?: string; kind?: "all" | "user" | "system"; limit?: number }): Report;
export function inspectApp(app: string): Report;
/** `apk` names a file in the operator's folders. */
export function installApp(apk: string): Report;
export function stopApp(app: string): Report;
export function clearData(app: string): Report;
export function uninstallApp(app: string): Report;
/** Stops the app and opens its first page. */
export function coldLaunch(app: string): Report;
export function openLink(app: string, url: string): Report;
export function setPermission(app: string, permission: string, granted: boolean): Report;
/** To portrait or landscape, until the outermost task ends. */
export function rotate(orientation: "portrait" | "landscape"): Report;
export function captureLogs(app?: string, options?: { level?: string; lines?: number }): Report;
export function measure(): Report;
export function captureBundle(app?: string): Report;
/** It goes on after the task, for `seconds` at most. 0 is the longest allowed. */
export function startRecording(options?: { video?: boolean; audio?: boolean; seconds?: number }): Report;
/** With no id, the caller's latest. */
export function stopRecording(id?: string): Report;
export function listRecordings(): Report;

/** `wit/state.wit` lists the values that each setting takes. */
export type StateName = "dark_mode" | "airplane_mode" | "font_scale" | "orientation" | "language" | "location";

/** Gives the phone's facts, and what it can and cannot do. */
export function deviceInfo(): Report;
/** Turns the display on, and dismisses a lock screen that has no credential. */
export function wake(): Report;
/** Lists the notifications of `app`, or else of all the skill's apps. The newest come first, 20 by default. */
export function listNotifications(app?: string, options?: { limit?: number }): Report;
/** Taps the notification with this id. It needs the capability `tap` too. */
export function openNotification(id: string): Report;
/** Reads what any app has copied. */
export function readClipboard(): Report;
/** Puts `text` on the clipboard. It needs the capability `state`. */
export function setClipboard(text: string): Report;
/** Changes a setting. With `restore`, it is put back when the outermost task ends. Only `language` takes `app`. */
export function setState(name: StateName, value: string, options?: { app?: string; restore?: boolean }): Report;
/** Copies a file from the operator's folders. With `restore`, it is removed when the outermost task ends. */
export function addMedia(file: string, options?: { restore?: boolean }): Report;
