import type { ComponentChildren, VNode } from "preact";
import { content } from "../api";
import { sentence } from "../format";
import type { Aim, Bounds, Failure, Point } from "../records";

/** Drawn over a picture, in the display's pixels. */
export const Overlay = ({
  display,
  children,
}: {
  display: Point;
  children?: ComponentChildren;
}): VNode => (
  <svg
    class="overlay"
    viewBox={`0 0 ${display[0]} ${display[1]}`}
    preserveAspectRatio="none"
    aria-hidden="true"
  >
    {children}
  </svg>
);

export const Box = ({
  bounds: [left, top, right, bottom],
  kind,
}: {
  bounds: Bounds;
  kind: string;
}): VNode => (
  <rect
    class={kind}
    x={left}
    y={top}
    width={Math.max(0, right - left)}
    height={Math.max(0, bottom - top)}
    rx={12}
  />
);

/** Where a pointer is, in the display's pixels. */
export function pointOf(event: MouseEvent, [width, height]: Point): Point {
  const box = (event.currentTarget as Element).getBoundingClientRect();
  const within = (part: number, whole: number): number =>
    Math.min(whole - 1, Math.max(0, Math.round(part * whole)));
  return [
    within((event.clientX - box.left) / box.width, width),
    within((event.clientY - box.top) / box.height, height),
  ];
}

interface Props {
  src?: string;
  /** It must stay in the page while it starts, and shows once it plays. */
  video?: ComponentChildren;
  isPlaying?: boolean;
  caption: ComponentChildren;
  /** In place of the picture. */
  missing?: string;
  failure?: Failure;
  aim?: Aim | null;
  children?: ComponentChildren;
}

export function Screen({
  src,
  video,
  isPlaying,
  caption,
  missing,
  failure,
  aim,
  children,
}: Props): VNode {
  const isBlank = !src && !isPlaying;
  return (
    <figure class="phone">
      <div class={isBlank ? "glass blank" : "glass"}>
        {video}
        {src && <img src={src} alt="The phone's screen" draggable={false} />}
        {!isBlank && aim && (
          <Overlay display={aim.display}>
            <Box bounds={aim.bounds} kind="target" />
          </Overlay>
        )}
        {!isBlank && children}
        {isBlank && <p>{failure ? sentence(failure.message) : (missing ?? "Loading…")}</p>}
        {isBlank && failure?.hint && <p>{failure.hint}</p>}
      </div>
      <figcaption>{caption}</figcaption>
    </figure>
  );
}

export const Kept = ({ artifact, ...rest }: Props & { artifact: string }): VNode => (
  <Screen src={content(artifact)} {...rest} />
);
