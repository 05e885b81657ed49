import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { post, SIGNED_OUT, url } from "./api";
import { counted } from "./format";
import { useAction, useKept, useLoad, useWatched } from "./hooks";
import { Approvals } from "./pages/Approvals";
import { AuditLog } from "./pages/AuditLog";
import { History } from "./pages/History";
import { Home } from "./pages/Home";
import { Inspector } from "./pages/Inspector";
import { Markets } from "./pages/Markets";
import { Performance } from "./pages/Performance";
import { Policy } from "./pages/Policy";
import { Run } from "./pages/Run";
import { Skills } from "./pages/Skills";
import { SuiteRun, SuiteRuns } from "./pages/SuiteRuns";
import { InputFailure, Takeover } from "./pages/Takeover";
import { TaskPage } from "./pages/TaskPage";
import { Icon, type IconName } from "./parts/Icon";
import { useInputs } from "./parts/inputs";
import { Button, Problem } from "./parts/kit";
import type { Activity, DeviceList, Failure } from "./records";
import { taskLink, useWorld, WorldContext } from "./world";

const DEVICES_PACE = 4000;
const EMULATOR_ID = /^em_[0-9a-f]{16}$/;

/** Each one's address is its icon's name. `id` is the rest of the address. */
const PAGES: { name: IconName; title: string; show: (id: string) => VNode }[] = [
  { name: "home", title: "Home", show: () => <Home /> },
  { name: "run", title: "Run", show: (id) => <Run skill={id} /> },
  { name: "approvals", title: "Approvals", show: () => <Approvals /> },
  { name: "takeover", title: "Takeover", show: () => <Takeover /> },
  { name: "inspector", title: "Inspector", show: () => <Inspector /> },
  {
    name: "history",
    title: "History",
    show: (id) => (id ? <TaskPage key={id} id={id} /> : <History />),
  },
  {
    name: "suites",
    title: "Suites",
    show: (id) => (id ? <SuiteRun key={id} id={id} /> : <SuiteRuns />),
  },
  { name: "performance", title: "Performance", show: () => <Performance /> },
  { name: "skills", title: "Skills", show: () => <Skills /> },
  { name: "markets", title: "Markets", show: () => <Markets /> },
  { name: "policy", title: "Policy", show: () => <Policy /> },
  { name: "audit", title: "Audit log", show: () => <AuditLog /> },
];

/** They are about one machine, and a lab has several. */
const NOT_IN_LAB: IconName[] = ["skills", "markets", "policy", "audit"];

function Preferences(): VNode {
  const [theme, setTheme] = useKept("theme");
  const leaving = useAction();
  useEffect(() => void (document.documentElement.dataset["theme"] = theme), [theme]);
  const signOut = (): Promise<unknown> =>
    post("/ui/api/sign-out").then(() => dispatchEvent(new Event(SIGNED_OUT)));
  return (
    <div class="preferences">
      <select
        aria-label="Theme"
        value={theme}
        onChange={(event) => setTheme(event.currentTarget.value)}
      >
        <option value="">Auto</option>
        <option value="light">Light</option>
        <option value="dark">Dark</option>
      </select>
      <Button action={leaving} work={signOut}>
        Sign out
      </Button>
    </div>
  );
}

/** What needs the person, unless the page is about it. */
function Banners({ page, route }: { page: string; route: string }): VNode {
  const { approvals, takeovers, refresh, deviceName, inputs } = useWorld();
  const releasing = useAction(refresh);
  const unseen = approvals.filter(
    (approval) => page !== "approvals" && route !== taskLink(approval.task),
  );
  return (
    <div class="banners" role="status">
      {unseen.length > 0 && (
        <p class="banner">
          <span>
            <b>{counted(unseen.length, "approval")} waiting.</b> {unseen[0]?.summary}
          </span>
          <a class="button primary" href="#/approvals">
            Review
          </a>
        </p>
      )}
      {takeovers.map(({ device }) => (
        <p class="banner" key={device}>
          <span>
            <b>{deviceName(device)} is taken over.</b> Agents can neither see nor act on it.
          </span>
          <Button
            kind="primary"
            action={releasing}
            off={inputs.waiting > 0}
            work={() => post(url`/v1/devices/${device}/release`)}
          >
            Release
          </Button>
        </p>
      ))}
      <Problem failure={releasing.failure} />
      {(page !== "takeover" || takeovers.length === 0) && <InputFailure />}
    </div>
  );
}

export function Shell(props: {
  activity: Activity;
  failure?: Failure;
  refresh: () => void;
}): VNode {
  const { activity } = props;
  const route = useWatched(window, "hashchange", () => location.hash);
  const [, name, id = ""] = route.split("/");
  const pages = PAGES.filter((one) => !activity.lab || !NOT_IN_LAB.includes(one.name));
  const page = pages.find((one) => one.name === name) ?? pages[0]!;
  const listed = useLoad<DeviceList>("/v1/devices", DEVICES_PACE);
  const [kept, choose] = useKept("device");
  const [menu, setMenu] = useState(false);
  const inputs = useInputs();
  const main = useRef<HTMLElement>(null);
  const waiting = activity.approvals.length;

  useEffect(
    () => void (document.title = `${waiting ? `(${waiting}) ` : ""}${page.title} · thenar`),
    [page, waiting],
  );
  // A later effect would take the focus back from someone who types quickly.
  useLayoutEffect(() => {
    setMenu(false);
    if (route) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [route]);

  const devices = listed.data?.devices ?? [];
  const attached = devices.filter((device) => device.id !== "virtual");
  // A phone that is unplugged may come back. An emulator that is not listed has been destroyed.
  const isDestroyed = (id: string): boolean =>
    EMULATOR_ID.test(id) &&
    listed.data !== undefined &&
    !devices.some((device) => device.id === id);
  const wanted = kept || activity.device || (attached.length === 1 ? attached[0]!.id : "");
  const chosen = isDestroyed(wanted) ? "" : wanted;
  const deviceName = (id: string): string => devices.find((device) => device.id === id)?.key ?? id;
  const callerName = (caller: string): string => activity.callers[caller] || caller;
  const refresh = (): void => [props.refresh, listed.reload].forEach((reload) => reload());
  return (
    <WorldContext.Provider
      value={{ ...activity, devices, chosen, choose, refresh, deviceName, callerName, inputs }}
    >
      <div class="shell">
        <header class={menu ? "side open" : "side"}>
          <button class="button skip" onClick={() => main.current?.focus()}>
            Skip to the page
          </button>
          <div class="brand">
            <img src="/ui/icon.svg" alt="" />
            thenar
            <button class="button menu" aria-expanded={menu} onClick={() => setMenu(!menu)}>
              Menu
            </button>
          </div>
          <nav aria-label="Pages">
            {pages.map((one) => (
              <a
                key={one.name}
                href={`#/${one.name}`}
                aria-current={one === page ? "page" : undefined}
              >
                <Icon name={one.name} />
                {one.title}
                {one.name === "approvals" && waiting > 0 && <span class="count">{waiting}</span>}
              </a>
            ))}
          </nav>
          <Preferences />
        </header>
        <main ref={main} tabIndex={-1}>
          <Problem failure={props.failure} />
          <Banners page={page.name} route={route} />
          {page.show(id)}
        </main>
      </div>
    </WorldContext.Provider>
  );
}
