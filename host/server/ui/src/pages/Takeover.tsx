import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { post, url } from "../api";
import { counted, sentence, words } from "../format";
import { useAction, useHidden, useLoad } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import type { Frame } from "../parts/frames";
import type { Glance } from "../parts/inputs";
import { Button, Card, Page, Problem } from "../parts/kit";
import { Live } from "../parts/Live";
import { Overlay, pointOf } from "../parts/Screen";
import { Verdict } from "../parts/Timeline";
import type { Gesture, Point } from "../records";
import { taskLink, useWorld } from "../world";

/** Of the display's width: a shorter stroke is a tap. */
const SLOP = 0.03;
const HOLD_MS = 600;
const GLANCE_PACE = 200;
const KEYS = [
  "back",
  "home",
  "recents",
  "enter",
  "delete",
  "tab",
  "hide_keyboard",
  "volume_down",
  "volume_up",
];
/** These act on what has the focus, and so are only for the window that the person saw. */
const FIELD_KEYS = ["enter", "delete", "tab"];
/** By this much the picture's shape may differ from the display's. */
const SHAPE_SLOP = 0.05;
const ARROWS: Record<string, Point> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

function gestureOf(from: Point, to: Point, ms: number, [width]: Point): Gesture {
  if (Math.hypot(to[0] - from[0], to[1] - from[1]) > width * SLOP)
    return { swipe: { from, to, ms: Math.min(2000, Math.max(100, Math.round(ms))) } };
  return ms > HOLD_MS ? { long_press: from } : { tap: from };
}

/** What the person sees. */
interface Seen {
  display: Point;
  window: string;
}

/** Turns the pointer and the arrow keys into gestures, each aimed at the window in which it began. */
function Pad({
  frame,
  isBusy,
  send,
}: {
  frame: Seen;
  isBusy: boolean;
  send: (gesture: Gesture, at: Seen) => void;
}): VNode {
  const down = useRef<{ from: Point; at: number; frame: Seen } | null>(null);
  const [[across, along], setCursor] = useState<Point>([50, 50]);
  const cursor: Point = [
    Math.floor((across / 100) * frame.display[0]),
    Math.floor((along / 100) * frame.display[1]),
  ];
  const { setFailure } = useWorld().inputs;
  /** Video keeps its old shape for a moment after the display turns, and a point in it then means another. */
  const fitsDisplay = (event: Event): boolean => {
    const { width, height } = (event.currentTarget as Element).getBoundingClientRect();
    const fits =
      Math.abs(((width / height) * frame.display[1]) / frame.display[0] - 1) < SHAPE_SLOP;
    if (!fits)
      setFailure({
        code: "STALE_FRAME",
        message: "nothing was sent, because the display has just turned",
      });
    return fits;
  };
  const press = (event: PointerEvent): void => {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    down.current =
      event.button === 0 && fitsDisplay(event)
        ? { from: pointOf(event, frame.display), at: event.timeStamp, frame }
        : null;
  };
  const lift = (event: PointerEvent): void => {
    const began = down.current;
    down.current = null;
    if (began)
      send(
        gestureOf(
          began.from,
          pointOf(event, frame.display),
          event.timeStamp - began.at,
          frame.display,
        ),
        began.frame,
      );
  };
  const key = (event: KeyboardEvent): void => {
    const arrow = ARROWS[event.key];
    const moved = (place: number, by: number): number => Math.min(99, Math.max(1, place + by));
    if (arrow) setCursor(([x, y]) => [moved(x, arrow[0] * 4), moved(y, arrow[1] * 2)]);
    else if (event.key === "Enter" && !event.repeat && fitsDisplay(event))
      send(event.shiftKey ? { long_press: cursor } : { tap: cursor }, frame);
    else return;
    event.preventDefault();
  };
  return (
    <div
      class="pad"
      role="application"
      aria-label="The phone. Arrow keys aim, and Enter taps"
      aria-busy={isBusy}
      tabIndex={0}
      onPointerDown={press}
      onPointerUp={lift}
      onKeyDown={key}
    >
      <Overlay display={frame.display}>
        <circle class="target cursor" cx={cursor[0]} cy={cursor[1]} r={frame.display[0] / 30} />
      </Overlay>
    </div>
  );
}

export function InputFailure(): VNode {
  const { failure, setFailure } = useWorld().inputs;
  if (!failure) return <></>;
  return (
    <div class="row">
      <Problem failure={failure} />
      <button class="button" onClick={() => setFailure()}>
        Dismiss
      </button>
    </div>
  );
}

function InHand({ device }: { device: string }): VNode {
  const [typed, setTyped] = useState("");
  const [showsTyping, setShowsTyping] = useState(false);
  const { inputs } = useWorld();
  const giveBack = (unsent: string): void => setTyped((later) => later || unsent);
  // Video does not say which window it shows, so that is asked for beside it.
  const glanced = useLoad<Glance | null>(
    useHidden() ? null : url`/ui/api/devices/${device}/glance`,
    GLANCE_PACE,
  ).data;
  const lastGlance = useRef<Glance>(null);
  lastGlance.current = glanced ?? lastGlance.current;
  const seen = useRef<Seen>(null);
  const scroll = (from: number, to: number) => (): void => {
    if (!seen.current) return;
    const {
      display: [width, height],
      window,
    } = seen.current;
    const place = (part: number): Point => [Math.round(width / 2), Math.round(height * part)];
    inputs.add({
      device,
      gesture: { swipe: { from: place(from), to: place(to), ms: 500 } },
      window,
    });
  };
  const type = (event: Event): void => {
    event.preventDefault();
    if (!seen.current) return;
    setTyped("");
    inputs.add({ device, giveBack, gesture: { text: typed }, window: seen.current.window });
  };
  const pad = (frame?: Frame): VNode | null => {
    const { display, window } = frame ?? lastGlance.current ?? {};
    if (display && window) seen.current = { display, window };
    return (
      seen.current && (
        <Pad
          frame={seen.current}
          isBusy={inputs.waiting > 0}
          send={(gesture, at) => inputs.add({ device, gesture, window: at.window })}
        />
      )
    );
  };
  return (
    <div class="beside">
      <div class="stack">
        <Card title="The phone is yours">
          <p>
            Click the picture to tap, hold to press, and drag to swipe. By keyboard, aim on it with
            the arrow keys and press Enter.
          </p>
          <form class="row" autocomplete="off" onSubmit={type}>
            <input
              class="wide"
              {...(showsTyping ? { type: "text" as const } : { type: "password" as const })}
              autocomplete="one-time-code"
              aria-label="Text"
              required
              placeholder="Text for the field in focus"
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
            <button class="button">Type</button>
            <label class="row">
              <input
                type="checkbox"
                checked={showsTyping}
                onChange={() => setShowsTyping(!showsTyping)}
              />{" "}
              Show typing
            </label>
          </form>
          <div class="row">
            <button class="button" onClick={scroll(0.3, 0.7)}>
              Scroll up
            </button>
            <button class="button" onClick={scroll(0.7, 0.3)}>
              Scroll down
            </button>
            {KEYS.map((key) => (
              <button
                class="button"
                key={key}
                onClick={() =>
                  inputs.add({
                    device,
                    gesture: { key },
                    window: FIELD_KEYS.includes(key) ? seen.current?.window : null,
                  })
                }
              >
                {sentence(words(key))}
              </button>
            ))}
          </div>
          <p class="soft">
            Inputs are sent in order, and never twice. One that was aimed at a window that has gone
            is not sent. What you type is not stored.{" "}
            <b>{inputs.waiting > 1 && `${counted(inputs.waiting, "input")} to go.`}</b>
          </p>
          <InputFailure />
        </Card>
        <Waiting device={device} />
      </div>
      <Live device={device} epoch={inputs.ended}>
        {pad}
      </Live>
    </div>
  );
}

function Waiting({ device }: { device: string }): VNode {
  const tasks = useWorld().tasks.filter((task) => task.device === device);
  return (
    <Card title="Tasks on this phone">
      {tasks.length === 0 && <p class="soft">There is none.</p>}
      <ul class="list">
        {tasks.map((task) => (
          <li key={task.id}>
            <a class="what" href={taskLink(task.id)}>
              {task.skill}
            </a>
            <Verdict task={task} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Offer({ device }: { device: string }): VNode {
  const taking = useAction(useWorld().refresh);
  return (
    <div class="beside">
      <div class="stack">
        <Card title="Agents have this phone">
          <p>
            Take it over to enter a password, get past a check, or stop something that looks wrong.
          </p>
          <ul class="points">
            <li>The running task pauses after its present action, and recordings stop.</li>
            <li>Agents can neither see nor act until you release it, even after a restart.</li>
            <li>Once you do, the task looks at the screen again before it acts.</li>
          </ul>
          <div class="row">
            <Button
              action={taking}
              work={() => post(url`/v1/devices/${device}/takeover`)}
              kind="primary"
            >
              Take over
            </Button>
          </div>
          <Problem failure={taking.failure} />
        </Card>
        <Waiting device={device} />
      </div>
      <Live device={device} />
    </div>
  );
}

export function Takeover(): VNode {
  const { takeovers } = useWorld();
  return (
    <Page
      title="Takeover"
      about="Use the phone yourself, with the agents shut out."
      tools={<DevicePicker />}
    >
      <OnDevice>
        {(device) =>
          takeovers.some((one) => one.device === device) ? (
            <InHand device={device} />
          ) : (
            <Offer device={device} />
          )
        }
      </OnDevice>
    </Page>
  );
}
