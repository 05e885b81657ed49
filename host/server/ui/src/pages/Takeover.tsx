import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { post, url } from "../api";
import { sentence, words } from "../format";
import { useAction } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import { type Frame, useFrames } from "../parts/frames";
import { Button, Card, Page, Problem } from "../parts/kit";
import { Live, Overlay, pointOf, Screen } from "../parts/Screen";
import { Verdict } from "../parts/Timeline";
import type { Gesture, Point } from "../records";
import { taskLink, useWorld } from "../world";

/** Of the display's width: a shorter stroke is a tap. */
const SLOP = 0.03;
const HOLD_MS = 600;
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

/** Turns the pointer and the arrow keys into gestures, each aimed at the frame on which it began. */
function Pad({
  frame,
  ready,
  send,
}: {
  frame: Frame;
  ready: boolean;
  send: (gesture: Gesture, at: Frame) => void;
}): VNode {
  const down = useRef<{ from: Point; at: number; frame: Frame } | null>(null);
  const [[across, along], setCursor] = useState<Point>([50, 50]);
  const cursor: Point = [
    Math.floor((across / 100) * frame.display[0]),
    Math.floor((along / 100) * frame.display[1]),
  ];
  const press = (event: PointerEvent): void => {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    down.current =
      ready && event.button === 0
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
    else if (event.key === "Enter" && ready && !event.repeat)
      send(event.shiftKey ? { long_press: cursor } : { tap: cursor }, frame);
    else return;
    event.preventDefault();
  };
  return (
    <div
      class="pad"
      role="application"
      aria-label="The phone. Arrow keys aim, and Enter taps"
      aria-busy={!ready}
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

function InHand({ device }: { device: string }): VNode {
  const [epoch, setEpoch] = useState(0);
  const [typed, setTyped] = useState("");
  const { frame, failure } = useFrames(device, epoch);
  const sending = useAction(() => setEpoch((old) => old + 1));
  const ready = Boolean(frame?.reference) && frame?.epoch === epoch && !sending.busy;
  const input =
    (gesture: Gesture, at = frame) =>
    () =>
      post(url`/v1/devices/${device}/input`, { frame: at?.reference, input: gesture });
  const scroll = (from: number, to: number): Gesture => {
    const [width = 0, height = 0] = frame?.display ?? [];
    const place = (part: number): Point => [Math.round(width / 2), Math.round(height * part)];
    return { swipe: { from: place(from), to: place(to), ms: 500 } };
  };
  const type = (event: Event): void => {
    event.preventDefault();
    if (ready) sending.run(() => input({ text: typed })().then(() => setTyped("")));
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
              aria-label="Text"
              required
              placeholder="Text for the field in focus"
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
            <Button action={sending} off={!ready}>
              Type
            </Button>
          </form>
          <div class="row">
            <Button action={sending} off={!ready} work={input(scroll(0.3, 0.7))}>
              Scroll up
            </Button>
            <Button action={sending} off={!ready} work={input(scroll(0.7, 0.3))}>
              Scroll down
            </Button>
            {KEYS.map((key) => (
              <Button key={key} action={sending} off={!ready} work={input({ key })}>
                {sentence(words(key))}
              </Button>
            ))}
          </div>
          <Problem
            failure={
              sending.failure?.code === "NO_ANSWER"
                ? { ...sending.failure, outcome: "unknown" }
                : sending.failure
            }
          />
          <p class="soft">
            Each input is aimed at the picture that you see, and is never sent again. What you type
            is not stored.
          </p>
        </Card>
        <Waiting device={device} />
      </div>
      <Screen
        src={frame?.src}
        failure={failure}
        caption={ready ? <span class="live">Live · {device}</span> : "Waiting for a fresh picture…"}
      >
        {frame && (
          <Pad
            frame={frame}
            ready={ready}
            send={(gesture, at) => sending.run(input(gesture, at))}
          />
        )}
      </Screen>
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
