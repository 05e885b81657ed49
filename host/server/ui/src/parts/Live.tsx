// The phone as it is now: video where that can be had, and otherwise pictures.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { sentence } from "../format";
import type { Aim } from "../records";
import { useWorld } from "../world";
import { type Frame, useFrames } from "./frames";
import { Screen } from "./Screen";
import { CAN_STREAM, useStream } from "./stream";

function Sound({ device }: { device: string }): VNode {
  const [isOn, setOn] = useState(false);
  const { stream, failure } = useStream(isOn ? device : null, "audio");
  return (
    <>
      <button class="button" onClick={() => setOn(!isOn)}>
        {isOn ? "Mute" : "Listen"}
      </button>
      {stream && <audio autoplay srcObject={stream} />}
      {failure && (
        <small role="alert">
          {sentence(failure.message)}. {failure.hint}
        </small>
      )}
    </>
  );
}

interface Props {
  device: string;
  aim?: Aim | null;
  note?: string;
  /** A new one asks for a picture at once. */
  epoch?: number;
  /** What lies over the screen. It is given the picture that shows, or nothing while video does. */
  children?: (frame?: Frame) => ComponentChildren;
}

export function Live({ device, aim, note, epoch, children }: Props): VNode {
  const { deviceName } = useWorld();
  const { stream } = useStream(device, "video");
  const [begun, setBegun] = useState<MediaStream>();
  const isPlaying = stream !== undefined && stream === begun;
  const { frame, failure } = useFrames(isPlaying ? null : device, epoch);
  const video = stream && (
    <video
      key={stream.id}
      aria-label="The phone's screen"
      srcObject={stream}
      hidden={!isPlaying}
      autoplay
      muted
      playsinline
      onLoadedData={() => setBegun(stream)}
    />
  );
  const isLive = isPlaying || frame !== undefined;
  const caption = (
    <>
      <span class={isLive ? "live" : ""}>
        {isLive && "Live · "}
        {deviceName(device)}
      </span>
      {CAN_STREAM && <Sound device={device} />}
      {note && <small role="status">{note}</small>}
    </>
  );
  return (
    <Screen
      src={isPlaying ? undefined : frame?.src}
      video={video}
      isPlaying={isPlaying}
      failure={failure}
      aim={aim}
      caption={caption}
    >
      {children?.(isPlaying ? undefined : frame)}
    </Screen>
  );
}
