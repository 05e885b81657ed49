// The phone's video or sound over WebRTC. The page names no STUN server and opens no data channel.

import { useEffect, useState } from "preact/hooks";
import { failureOf, post, refusal, url } from "../api";
import { sleep, stopper, useHidden } from "../hooks";
import type { Failure } from "../records";

const CONNECT_WITHIN = 8000;
const FIRST_RETRY = 3000;
const LONGEST_RETRY = 120_000;

/** Ends when the connection does, or never comes about. */
function endOf(
  connection: RTCPeerConnection,
  receiver: RTCRtpReceiver,
  signal: AbortSignal,
): Promise<unknown> {
  return new Promise((end) => {
    const check = (): void => {
      const isGone = ["disconnected", "failed"].includes(connection.connectionState);
      if (isGone || signal.aborted || receiver.transport?.state === "closed") end(undefined);
    };
    connection.addEventListener("connectionstatechange", check);
    receiver.transport?.addEventListener("statechange", check);
    signal.addEventListener("abort", check);
    setTimeout(() => connection.connectionState === "connected" || end(undefined), CONNECT_WITHIN);
    check();
  });
}

async function receive(
  device: string,
  kind: Kind,
  signal: AbortSignal,
  show: (stream: MediaStream) => void,
): Promise<never> {
  const connection = new RTCPeerConnection();
  try {
    const { receiver } = connection.addTransceiver(kind, { direction: "recvonly" });
    const offer = await connection.createOffer();
    await connection.setLocalDescription(offer);
    const { sdp } = await post<{ sdp: string }>(url`/ui/api/devices/${device}/live`, {
      sdp: offer.sdp,
    });
    await connection.setRemoteDescription({ type: "answer", sdp });
    if (!signal.aborted) show(new MediaStream([receiver.track]));
    await endOf(connection, receiver, signal);
    throw refusal({
      code: "NO_STREAM",
      message: "the stream has ended, or cannot reach this browser",
    });
  } finally {
    connection.close();
  }
}

type Kind = "video" | "audio";

export const CAN_STREAM = "RTCPeerConnection" in window;

/** The stream, for as long as the tab is visible. After a failure it tries again, ever more rarely. */
export function useStream(
  device: string | null,
  kind: Kind,
): { stream?: MediaStream; failure?: Failure } {
  const [state, setState] = useState<{ stream?: MediaStream; failure?: Failure }>({});
  const hidden = useHidden();
  useEffect(() => {
    setState({});
    if (device === null || hidden || !CAN_STREAM) return;
    const { signal, abort } = stopper();
    const follow = async (): Promise<void> => {
      for (let pause = FIRST_RETRY; !signal.aborted; pause = Math.min(pause * 2, LONGEST_RETRY)) {
        const began = Date.now();
        const failure = await receive(device, kind, signal, (stream) => setState({ stream })).catch(
          failureOf,
        );
        if (!signal.aborted) setState({ failure });
        if (Date.now() - began > 2 * CONNECT_WITHIN) pause = FIRST_RETRY;
        await sleep(pause);
      }
    };
    void follow();
    return abort;
  }, [device, kind, hidden]);
  return state;
}
