import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { get, refusal, url } from "../api";
import { useAction } from "../hooks";
import { DevicePicker, OnDevice } from "../parts/Devices";
import { fetchFrame, type Frame, useRevoking } from "../parts/frames";
import { Button, Card, Facts, Page, Problem } from "../parts/kit";
import { Box, Overlay, pointOf, Screen } from "../parts/Screen";
import type { Bounds, Point } from "../records";

interface Element {
  name: string;
  role: string;
  id: string;
  labels: string[];
  states: string[];
  bounds: Bounds;
  target: string | null;
}

interface Survey {
  app: string;
  title: string | null;
  elements: Element[];
  left_out: number;
}

const area = ({ bounds: [left, top, right, bottom] }: Element): number =>
  (right - left) * (bottom - top);

/** The smallest that holds the point. */
const elementAt = (elements: Element[], [x, y]: Point): Element | undefined =>
  elements
    .filter(
      ({ bounds: [left, top, right, bottom] }) => x >= left && x < right && y >= top && y < bottom,
    )
    .toSorted((one, other) => area(one) - area(other))[0];

function About({ element }: { element: Element }): VNode {
  const [copied, setCopied] = useState(false);
  const copying = useAction();
  const { target } = element;
  const refused = (): never => {
    throw refusal({
      code: "NO_CLIPBOARD",
      message: "this browser does not let the page copy",
      hint: "Select the target and copy it.",
    });
  };
  const copy = (text: string) => () =>
    Promise.resolve()
      .then(() => navigator.clipboard.writeText(text))
      .then(() => setCopied(true), refused);
  return (
    <>
      {target ? (
        <div class="row">
          <pre class="wide">{target}</pre>
          <Button action={copying} work={copy(target)} kind="primary">
            {copied ? "Copied" : "Copy target"}
          </Button>
        </div>
      ) : (
        <p class="soft">No target finds this element alone.</p>
      )}
      <Problem failure={copying.failure} />
      <Facts
        rows={[
          ["Role", [element.role, ...element.states].join(", ")],
          ["Labels", element.labels.join(" · ")],
          ["Id", element.id],
          ["Bounds", element.bounds.join(", ")],
        ]}
      />
    </>
  );
}

function Surveyed({ device }: { device: string }): VNode {
  const [seen, setSeen] = useState<{ survey: Survey; frame: Frame }>();
  const [pointed, setPointed] = useState<Element>();
  const [pinned, setPinned] = useState<Element>();
  const reading = useAction();
  const read = async (): Promise<void> => {
    setSeen({
      survey: await get<Survey>(url`/ui/api/devices/${device}/elements`),
      frame: await fetchFrame(device),
    });
    setPinned(undefined);
  };
  const [readOnce] = useState(() => () => reading.run(read));
  useEffect(() => readOnce(), [readOnce]);
  useRevoking(seen?.frame);
  const [elements, element] = [seen?.survey.elements ?? [], pointed ?? pinned];
  const under = (event: MouseEvent): Element | undefined =>
    seen && elementAt(elements, pointOf(event, seen.frame.display));
  return (
    <div class="beside">
      <div class="stack">
        <Problem failure={reading.failure} />
        <Card title="Element">
          <div class="stack steady">
            {element ? (
              <About key={elements.indexOf(element)} element={element} />
            ) : (
              <p class="soft">
                Point at the screen, and click to keep an element here. Or pick one from the list.
              </p>
            )}
          </div>
        </Card>
        <Card
          title={seen?.survey.title ?? "On the screen"}
          tools={
            <Button action={reading} work={read}>
              {reading.busy ? "Reading…" : "Read again"}
            </Button>
          }
        >
          <ul class="elements">
            {elements.map((one, place) => (
              <li key={place}>
                <button class="step" aria-pressed={one === pinned} onClick={() => setPinned(one)}>
                  <span class="what">{one.name}</span>
                  <span class="soft">{one.role}</span>
                </button>
              </li>
            ))}
          </ul>
          {Boolean(seen?.survey.left_out) && (
            <p class="soft">{seen?.survey.left_out} more are left out.</p>
          )}
        </Card>
      </div>
      <Screen
        src={seen?.frame.src}
        missing={reading.failure && "The screen was not read."}
        caption={seen?.survey.app ?? device}
      >
        {seen && (
          <div
            class="pad"
            onPointerMove={(event) => setPointed(under(event))}
            onPointerLeave={() => setPointed(undefined)}
            onClick={(event) => setPinned(under(event))}
          >
            <Overlay display={seen.frame.display}>
              {elements.map((one, place) => (
                <Box
                  key={place}
                  bounds={one.bounds}
                  kind={one === element ? "target" : "outline"}
                />
              ))}
            </Overlay>
          </div>
        )}
      </Screen>
    </div>
  );
}

export const Inspector = (): VNode => (
  <Page
    title="Inspector"
    about="Find the target that names an element. Nothing is tapped."
    tools={<DevicePicker />}
  >
    <OnDevice>{(device) => <Surveyed device={device} />}</OnDevice>
  </Page>
);
