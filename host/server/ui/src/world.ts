// What every page is given.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { url } from "./api";
import type { Inputs } from "./parts/inputs";
import type { Activity, Device } from "./records";

export interface World extends Activity {
  devices: Device[];
  /** Empty until one is chosen. A missing phone never becomes the virtual one unasked. */
  chosen: string;
  choose: (device: string) => void;
  refresh: () => void;
  inputs: Inputs;
  /** An emulator's key, or else the id. */
  deviceName: (id: string) => string;
  /** A token's name, or else the caller. */
  callerName: (caller: string) => string;
}

export const WorldContext = createContext<World>(undefined as never);

export const useWorld = (): World => useContext(WorldContext);

export const taskLink = (id: string): string => url`#/history/${id}`;

export function go(link: string): void {
  location.hash = link;
}
