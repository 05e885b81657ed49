// Approving and taking over, as people really click. The phone is ANDROID_SERIAL, behind adb, with or without latency.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, afterEach, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  adbShell,
  browse,
  clickAt,
  control,
  examine,
  hands,
  middleOf,
  ok,
  serve,
  thenar,
  until,
} from "./rig.mjs";

const PHONE = process.env.ANDROID_SERIAL;
const server = await serve(0, PHONE);
const { browser, page, complaints } = await browse();
const { button, see, visit } = hands(page);
const { origin } = server.link;
await page.goto(server.link.href);

const agent = (await ok("token", "create", "--role", "agent", "--name", "shopper")).token;
const valueOf = (name) => control(PHONE, `get ${name}`).trim();
const taps = () =>
  control(PHONE, "log clear")
    .split("\n")
    .filter((line) => /^event (tap|touch)/.test(line)).length;
const pad = page.getByRole("application");

async function start(skill, input, device = PHONE) {
  const body = JSON.stringify({ device, skill, input });
  const headers = { authorization: `Bearer ${agent}` };
  return (await (await fetch(`${origin}/v1/tasks`, { method: "POST", headers, body })).json()).id;
}

async function reaches(id, ...statuses) {
  let task;
  await until(async () => statuses.includes((task = await thenar("task", "show", id)).status));
  return task;
}

const PAY = [{ open: "com.example.shop" }, { tap: "Cart" }, { tap: "Pay now" }];

async function doubleClick(target, pause) {
  await target.hover();
  await until(() => target.isEnabled());
  for (const wait of [pause, 0]) {
    await page.mouse.down();
    await page.mouse.up();
    await sleep(wait);
  }
}

beforeEach(() => visit("Home"));
afterEach(async () => {
  await ok("device", "release", "--device", PHONE);
  for (const { id } of (await ok("approval", "list")).approvals)
    await thenar("approval", "deny", id);
  writeFileSync("home/policy.toml", 'profile = "standard"');
  assert.deepEqual(complaints.splice(0), []);
});
after(() => Promise.all([browser.close(), server.stop()]));

test("a double click approves one of two payments, and the other stays where it was", async () => {
  const first = await start("ui.steps", { steps: PAY });
  await reaches(first, "waiting");
  const second = await start("ui.steps", { steps: PAY }, "virtual");
  await reaches(second, "waiting");
  await visit("Approvals");
  const placeOfSecond = async () =>
    (await button("Approve").last().boundingBox()).y + (await page.evaluate(() => scrollY));
  await until(async () => (await button("Approve").count()) === 2);
  await page.getByText("shopper").last().waitFor();
  const before = await placeOfSecond();
  await doubleClick(button("Approve").first(), 400);
  await reaches(first, "succeeded");
  await see("Approved.");
  await sleep(1000);
  assert.equal((await ok("task", "show", second)).status, "waiting");
  assert.equal(await placeOfSecond(), before);
  await examine(page, "answered");
  await page.getByRole("link", { name: "Its task" }).click();
  assert.ok(page.url().endsWith(first));
});

test("a double click does not approve the next question of the same task", async () => {
  writeFileSync("home/policy.toml", '[[rule]]\neffect = "ask"\ncapability = "keys"');
  const id = await start("ui.steps", { steps: [{ key: "volume_up" }, { key: "volume_down" }] });
  await page.goto(`${origin}/ui#/history/${id}`);
  await doubleClick(button("Approve"), 450);
  await see("volume_down");
  await reaches(id, "waiting");
  await sleep(1000);
  assert.match((await ok("task", "show", id)).approval.summary, /volume_down/);
});

test("a question after 16 steps is at the top, and a late denial says that it was approved", async () => {
  const keys = Array.from({ length: 14 }, () => ({ key: "volume_up" }));
  const id = await start("ui.steps", { steps: [...keys, ...PAY] });
  const { approval } = await reaches(id, "waiting");
  await page.goto(`${origin}/ui#/history/${id}`);
  await page.getByRole("region", { name: "Allow this once?" }).getByText("shopper").waitFor();
  const { y, height } = await button("Approve").boundingBox();
  assert.ok(y > 0 && y + height < page.viewportSize().height);
  // The other tab's answer comes while this one's is on its way.
  await page.route(
    /\/deny$/,
    (route) => ok("approval", "approve", approval.id).then(() => route.continue()),
    { times: 1 },
  );
  await button("Deny").click();
  await see("Already approved");
  await page
    .getByRole("region", { name: "Allow this once?" })
    .getByText("Done, not verified")
    .waitFor();
});

test("the target's box goes when the screen changes, and is not drawn on a page that opens later", async () => {
  await reaches(await start("ui.steps", { steps: PAY }), "waiting");
  await visit("Approvals");
  await page.locator("rect.target").waitFor();
  adbShell(PHONE, "input keyevent 3");
  for (const when of ["now", "reloaded"]) {
    await see("no longer where it was");
    assert.equal(await page.locator("rect.target").count(), 0, when);
    await page.reload();
  }
});

test("an action that waited is not sent into the app that a person left in front", async () => {
  const leaveNotesInFront = async () => {
    adbShell(PHONE, "monkey -p com.example.notes -c android.intent.category.LAUNCHER 1");
    await ok("device", "release", "--device", PHONE);
  };
  const isRefused = async (id) =>
    assert.equal((await reaches(id, "failed", "succeeded")).error?.code, "SCREEN_CHANGED");

  await ok("run", "app.open", "app=Settings", "from_start=true");
  await ok("device", "takeover");
  const queued = await start("ui.scroll", { direction: "down" });
  await leaveNotesInFront();
  await isRefused(queued);

  await ok("run", "app.open", "app=Settings");
  await ok("device", "takeover");
  const afterAbsence = await start("ui.steps", {
    steps: [{ expect: 'label="Nowhere" absent=true' }, { scroll: "down" }],
  });
  await leaveNotesInFront();
  await isRefused(afterAbsence);

  await ok("run", "app.open", "app=Settings");
  writeFileSync(
    "home/policy.toml",
    '[[rule]]\neffect = "ask"\ncapability = "swipe"\napp = "com.android.settings"',
  );
  const asked = await start("ui.scroll", { direction: "down" });
  await reaches(asked, "waiting");
  await ok("device", "takeover");
  await ok("approval", "approve", asked);
  await leaveNotesInFront();
  await isRefused(asked);
});

test("six quick clicks all arrive, and typing goes on after Enter, hidden and in any script", async () => {
  await ok(
    "run",
    "ui.steps",
    `steps=${JSON.stringify([{ open: "com.example.shop" }, { tap: "Sign in" }])}`,
  );
  const email = await middleOf("id=email");
  await visit("Takeover");
  await button("Take over").click();
  await pad.waitFor();
  taps();
  for (let click = 0; click < 6; click++) {
    await clickAt(pad, email);
    await sleep(400);
  }
  await page.getByLabel("Text").pressSequentially("ana\nZoë 茶\n.org\nlater");
  assert.equal(await page.getByLabel("Text").getAttribute("type"), "password");
  await until(() => valueOf("email") === "anaZoë 茶.org");
  assert.equal(taps(), 6);
  assert.equal(await page.getByLabel("Text").inputValue(), "later");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("text for a window that has gone is not sent, and is given back with a message", async () => {
  await ok("run", "app.open", "app=Notes", "from_start=true");
  await visit("Takeover");
  await button("Take over").click();
  await pad.waitFor();
  const { promise: typed, resolve } = Promise.withResolvers();
  await page.route(/\/input$/, (route) => typed.then(() => route.continue()), { times: 1 });
  await button("Home").click();
  await page.getByLabel("Text").pressSequentially("hunter22\n");
  await button("Enter").click();
  assert.ok(await button("Release").isDisabled());
  resolve();
  await see("another window has come to the front");
  await see("Not sent either: 1 later input");
  assert.equal(await page.getByLabel("Text").inputValue(), "hunter22");
  await visit("Home");
  await see("another window has come to the front");
  await button("Dismiss").click();
});

test("the inspector copies a label with a time in it, and does not hang behind a task", async () => {
  const steps = [
    { open: "com.example.notes" },
    { tap: "New note" },
    { type: "Meeting 10:30", into: "id=title" },
    { tap: "Save" },
  ];
  await ok("run", "ui.steps", `steps=${JSON.stringify(steps)}`);
  await visit("Inspector");
  await page.getByRole("button", { name: /^Meeting 10:30/ }).click();
  await button("Copy target").click();
  await button("Copied").waitFor();
  assert.match(
    await page.evaluate(() => navigator.clipboard.readText()),
    /^(label=)?"?Meeting 10:30"?$/,
  );

  const running = await start("ui.wait", { target: "Never", timeout_ms: 200_000 });
  await reaches(running, "running");
  await button("Read again").click();
  await see("take the phone over");
  await thenar("task", "cancel", running);
  await reaches(await start("ui.steps", { steps: PAY }), "waiting");
  await button("Read again").click();
  await page.getByRole("button", { name: /^Pay now/ }).waitFor();
});
