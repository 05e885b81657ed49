// The workbench in real Chromium. The tests run in order, on one virtual phone.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { browse, clickAt, examine, hands, middleOf, ok, publish, serve, thenar } from "./rig.mjs";

const HOSTILE = "<img src=x onerror=alert(1)><b id=owned>";

// `live.mjs` has the video. These pages get the pictures that they fall back to.
mkdirSync("home", { recursive: true });
writeFileSync("home/config.toml", "live.enabled = false");
let server = await serve();
const { browser, page, complaints } = await browse();
const { origin, port } = server.link;

const { button, see, visit, setHidden } = hands(page);
const phone = () => JSON.parse(readFileSync("home/virtual-phone.json", "utf8")).values;
const pad = page.getByRole("application");
const padIsReady = () => pad.and(page.locator("[aria-busy=false]")).waitFor();

afterEach(async () => {
  assert.deepEqual(complaints.splice(0), []);
  assert.equal(await page.locator("#owned, [onerror]").count(), 0);
});
after(() => Promise.all([browser.close(), server.stop()]));

test("signed out it says how to sign in, and a link signs in once and leaves no secret in the page", async () => {
  await page.goto(`${origin}/ui`);
  await see("thenar open");
  await examine(page, "signed-out");
  await page.goto(server.link.href);
  await page.getByRole("heading", { name: "Readiness" }).waitFor();
  const [cookie] = await page.context().cookies();
  const reachable = await page.evaluate(() =>
    [location.href, document.cookie, JSON.stringify(localStorage), document.body.outerHTML].join(),
  );
  assert.ok(
    ![cookie.value, server.link.searchParams.get("ticket")].some((secret) =>
      reachable.includes(secret),
    ),
  );

  const stranger = await browser.newPage();
  await stranger.goto(server.link.href);
  await stranger.getByText("That link has been used").waitFor();
  await stranger.close();
});

test("pages with nothing to show say so", async () => {
  for (const [name, words] of [
    ["History", "No task has run"],
    ["Approvals", "Nothing waits"],
    ["Markets", "no market"],
    ["Suites", "No suite has run"],
    ["Performance", "no snapshot"],
  ]) {
    await visit(name);
    await see(words);
  }
});

test("home runs the demo, and creates, starts, stops and destroys an emulator", async () => {
  await visit("Home");
  await button("New emulator").click();
  await page.getByLabel("Key").fill("ann");
  await page.getByLabel(/^Template/).fill("virtual");
  await button("Create").click();
  await button("Start").click();
  await button("Stop").waitFor();
  await examine(page, "home");
  await button("Stop").click();
  await see("Stopped");
  await button("Destroy").click();
  await button("Destroy for good").click();
  await see("there is room for");
  assert.deepEqual((await ok("emulator", "list")).emulators, []);
  await button("Run the demo").click();
  await see("OUT_OF_SCOPE");
  await examine(page, "demo");
  assert.equal(await page.getByText("Verified", { exact: true }).count(), 2);
});

test("a goal is drafted, confirmed and run by keyboard, and then saved as a skill", async () => {
  await page.getByRole("navigation").getByRole("link", { name: "Run" }).press("Enter");
  await page.getByRole("heading", { name: "A goal in plain words" }).waitFor();
  for (const key of ["Tab", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.type("turn on dark theme\n");
  await see("Nothing has run yet");
  await examine(page, "run-goal");
  assert.equal((await ok("task", "list", "--skill", "agent")).tasks.length, 0);
  await button("Confirm and run").press("Enter");
  await page.getByText("Verified", { exact: true }).waitFor();
  await page
    .getByRole("button", { name: /Tap Dark theme/ })
    .last()
    .press("Enter");
  await page.locator("rect.target").waitFor();
  await examine(page, "report");

  await button("Save as skill").click();
  await page.getByLabel("Name").fill("dark");
  await page.keyboard.press("Enter");
  await see("Its test passes");
  await examine(page, "learned");
  await button("Review and install").click();
  await see("Unsigned");
  writeFileSync("home/learned/dark/skill.toml", "# changed\n", { flag: "a" });
  await button("Grant this and install").click();
  await see("not the one that you reviewed");
  assert.ok((await thenar("skill", "show", "local.dark")).error);
  await page.keyboard.press("Escape");
  await ok("virtual", "reset");
});

test("a skill runs through a form made of its schema, and is cancelled", async () => {
  await visit("Run");
  await page.getByLabel("Skill", { exact: true }).selectOption("ui.wait");
  await page.getByLabel("Target", { exact: true }).fill("Never there");
  await page.getByLabel("Absent").selectOption("No");
  await page.getByLabel("Timeout ms").fill("200000");
  await examine(page, "run-skill");
  await button("Run ui.wait").click();
  await see("Live · virtual");
  await button("Cancel").click();
  await see("Cancelled");
  const [{ input, status }] = (await ok("task", "list")).tasks;
  assert.deepEqual(
    [input, status],
    [{ target: "Never there", absent: false, timeout_ms: 200000 }, "cancelled"],
  );
});

test("another process's approval appears with its screen and effect, and acts only if it is approved", async () => {
  const steps = '[{ open = "com.example.shop" }, { tap = "Cart" }, { tap = "Pay now" }]';
  await ok("skill", "new", "checkout");
  writeFileSync(
    "checkout/skill.toml",
    `[package]\nname = "local/checkout"\nversion = "1.0.0"\n[[skill]]\nname = "local.checkout"\ndescription = "Pays for the cart"
apps = ["com.example.shop"]\ncapabilities = ["observe", "launch", "tap", "swipe"]\nsteps = ${steps}`,
  );
  for (const [answer, code, payments] of [
    ["Deny", "APPROVAL_DENIED", undefined],
    ["Approve", undefined, "1"],
  ]) {
    await visit("Home");
    const running = thenar("run", "./checkout", "--wait", "--evidence");
    await page.getByRole("link", { name: "Review" }).click();
    await see('wants to tap "Pay now"');
    await page.locator("rect.target").waitFor();
    assert.match(await page.title(), /^\(1\)/);
    if (code)
      await page
        .getByRole("link", { name: /^t_/ })
        .click()
        .then(() => see("Needs approval"));
    await see("Live · virtual");
    await examine(page, code ? "running" : "approval");
    await button(answer).click();
    assert.deepEqual([(await running).error?.code, phone().payments], [code, payments]);
  }
});

test("a person takes over from a task, taps, types, swipes and presses keys, and the task goes on", async () => {
  await ok("run", "app.open", "app=Notes", "from_start=true");
  await ok("run", "ui.tap", "target=New note");
  const [title, save] = [await middleOf("id=title"), await middleOf("Save")];
  await visit("Home");
  const running = thenar("run", "ui.wait", "target=Shopping list", "timeout_ms=200000");
  await page.getByRole("link", { name: "ui.wait" }).click();
  await button("Take over").click();
  await see("Paused");
  assert.equal((await thenar("run", "ui.observe")).error.code, "TAKEN_OVER");

  const sent = [];
  page.on(
    "request",
    (request) => request.url().endsWith("/input") && sent.push(request.postDataJSON()),
  );
  const act = async (gesture) => {
    await padIsReady();
    const [answer] = await Promise.all([page.waitForResponse(/\/input$/), gesture()]);
    assert.equal(answer.status(), 204);
  };
  await act(() => clickAt(pad, title));
  await page.getByLabel("Text").fill(HOSTILE);
  await act(() => button("Type").click());
  await padIsReady();
  await examine(page, "takeover");
  await act(() => button("Hide keyboard").click());
  await act(() =>
    pad.dragTo(pad, { sourcePosition: { x: 100, y: 400 }, targetPosition: { x: 100, y: 250 } }),
  );
  await act(() => pad.press("Enter"));
  await act(() => clickAt(pad, save));
  assert.deepEqual(
    sent.map(({ input }) => Object.keys(input)[0]),
    ["tap", "text", "key", "swipe", "tap", "tap"],
  );
  assert.equal(new Set(sent.map(({ frame }) => frame)).size, sent.length);

  await padIsReady();
  await page.route(/\/input$/, (route) => route.abort(), { times: 1 });
  await button("Home").click();
  await see("It is not known whether");
  await padIsReady();
  assert.equal(sent.length, 7);
  await button("Release").click();
  assert.equal((await running).status, "succeeded");
  assert.ok(phone().notes.startsWith(HOSTILE));
});

test("a label with HTML stays text in the inspector, an approval, a timeline, the log and a report", async () => {
  const middle = await middleOf(`label="${HOSTILE}"`);
  await visit("Inspector");
  await clickAt(page.locator(".pad"), middle);
  await button("Copy target").click();
  await button("Copied").waitFor();
  await examine(page, "inspector");
  const target = await page.evaluate(() => navigator.clipboard.readText());

  writeFileSync(
    "home/policy.toml",
    `[[rule]]\nid = "notes"\neffect = "ask"\ncapability = "tap"\nreason = "${HOSTILE}"`,
  );
  const running = ok("run", "ui.tap", `target=${target}`, "--wait", "--evidence");
  await visit("Approvals");
  await page.locator(".lead").getByText(HOSTILE).waitFor();
  await button("Approve").click();
  const { id, steps } = await running;
  assert.equal(steps[0].element, HOSTILE);
  for (const name of ["Policy", "Audit log", "History"]) {
    await visit(name);
    await page.getByRole("table").getByText(HOSTILE).first().waitFor();
    await examine(page, name.toLowerCase().replace(" ", "-"));
  }
  await page.getByLabel("Search").fill("ui.tap");
  await page.getByRole("link", { name: "ui.wait" }).first().waitFor({ state: "detached" });
  await page.getByRole("link", { name: "ui.tap" }).first().click();
  await page.locator(".timeline b").getByText(HOSTILE).waitFor();
  writeFileSync("home/policy.toml", 'profile = "standard"');

  await page.goto(`file://${resolve((await ok("task", "show", id, "--html")).file)}`);
  await page.getByRole("heading", { name: HOSTILE }).waitFor();
  assert.ok(await page.locator("img").evaluate((image) => image.naturalWidth > 0));
  await examine(page, "report-file");
  assert.equal(await page.locator("#owned").count(), 0);
  await page.goto(`${origin}/ui`);
});

test("a market's package is installed with consent, audited and removed", async () => {
  await publish({ description: HOSTILE });
  await visit("Markets");
  await button("Add a market").click();
  await page.getByLabel("Source").fill(resolve("shop"));
  await button("Add").click();
  await see(HOSTILE);
  await examine(page, "markets");
  await button("Review acme/a").click();
  await page.getByRole("dialog").getByText("every app").first().waitFor();
  await examine(page, "consent");
  assert.ok((await thenar("skill", "show", "acme.a")).error);
  await button("Grant this and install").click();
  await page.getByRole("link", { name: "Run it" }).click();
  await button("Run acme.a").waitFor();
  await visit("Skills");
  await button("Audit acme.a").waitFor();
  await examine(page, "skills");
  await button("Audit acme.a").click();
  await see("It passes the audit");
  await button("Remove this package").click();
  await button("Remove it").click();
  await see("There is none.");
});

test("two snapshots make a chart, a recording plays, and the audit log verifies", async () => {
  const recording = await ok("run", "device.record", "action=start", "--yes");
  await visit("Performance");
  await button("Take a snapshot").click();
  await see("There is one snapshot");
  await button("Take a snapshot").click();
  await see("Battery temperature");
  await examine(page, "performance");
  await ok("run", "device.record", "action=stop");
  await page.goto(`${origin}/ui#/history/${recording.id}`);
  assert.ok(
    await page.locator("video").evaluate((video) => video.play().then(() => video.videoWidth > 0)),
  );
  await visit("Audit log");
  await button("Verify the chain").click();
  await see((await ok("audit", "verify")).head);
});

test("a hidden tab takes no pictures", async () => {
  await visit("Takeover");
  await see("Live · virtual");
  await setHidden(true);
  await sleep(300);
  await assert.rejects(page.waitForRequest(/\/frame$/, { timeout: 1500 }));
  await Promise.all([page.waitForRequest(/\/frame$/), setHidden(false)]);
});

test("a restart and signing out each revoke the cookie, and a takeover outlasts both", async () => {
  await button("Take over").click();
  await see("The phone is yours");
  await server.stop();
  await see("does not answer");
  server = await serve(port);
  await see("You are signed out");
  await page.goto(server.link.href);
  await see("virtual is taken over");
  const cookies = await page.context().cookies();
  await button("Sign out").click();
  await see("You are signed out");
  await page.context().addCookies(cookies);
  await page.reload();
  await see("You are signed out");
});
