import type { VNode } from "preact";

const PATHS = {
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  run: "M7 5l12 7-12 7z",
  approvals: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM9 12l2 2 4-4",
  takeover: "M9 3h6a2 2 0 012 2v14a2 2 0 01-2 2H9a2 2 0 01-2-2V5a2 2 0 012-2zM11 17h2",
  inspector: "M12 3v4M12 17v4M3 12h4M17 12h4M12 6a6 6 0 110 12 6 6 0 010-12z",
  history: "M12 4a8 8 0 110 16 8 8 0 010-16zM12 8v4l3 2",
  suites: "M4 7l2 2 3-4M4 16l2 2 3-4M13 7h7M13 16h7",
  performance: "M5 20v-7M12 20V5M19 20v-11",
  skills: "M12 3l8 4.500v9L12 21l-8-4.500v-9zM4 7.500l8 4.500 8-4.500M12 12v9",
  markets: "M5 8h14l1 12H4zM9 11V7a3 3 0 016 0v4",
  policy: "M4 7h16M4 17h16M9 4v6M15 14v6",
  audit: "M6 3h9l4 4v14H6zM10 12h5M10 16h5",
  good: "M5 13l4 4 10-10",
  bad: "M7 7l10 10M17 7L7 17",
  warn: "M12 6v7M12 18v.1",
  busy: "M12 5a7 7 0 017 7",
  plain: "M7 12h10",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
