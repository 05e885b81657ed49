import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SIGNED_OUT } from "./api";
import { useLoad } from "./hooks";
import { SignedOut } from "./pages/SignedOut";
import { Problem } from "./parts/kit";
import type { Activity } from "./records";
import { Shell } from "./Shell";
import "./style/base.css";
import "./style/shell.css";
import "./style/kit.css";
import "./style/phone.css";

const ACTIVITY_PACE = 300;

function App(): VNode {
  const [signedOut, setSignedOut] = useState(false);
  const activity = useLoad<Activity>(signedOut ? null : "/ui/api/activity", ACTIVITY_PACE);
  useEffect(() => addEventListener(SIGNED_OUT, () => setSignedOut(true)), []);
  if (signedOut || activity.failure?.code === "UNAUTHENTICATED") return <SignedOut />;
  if (!activity.data) return <Problem failure={activity.failure} />;
  return <Shell activity={activity.data} failure={activity.failure} refresh={activity.reload} />;
}

document.documentElement.dataset["theme"] = localStorage.getItem("theme") ?? "";
render(<App />, document.getElementById("app")!);
