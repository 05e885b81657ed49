// Running, searching, packages and policy. The tests run in order, on one virtual phone.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, afterEach, test } from "node:test";
import { browse, examine, hands, ok, publish, serve, thenar, until } from "./rig.mjs";

const server = await serve();
const { browser, page, complaints } = await browse();
const { button, see, visit } = hands(page);
const { origin } = server.link;
await page.goto(server.link.href);

const dialog = page.getByRole("dialog");
const rows = page.getByRole("row");
const tasksOf = async (skill) => (await ok("task", "list", "--skill", skill)).tasks;

afterEach(() => assert.deepEqual(complaints.splice(0), []));
after(() => Promise.all([browser.close(), server.stop()]));

test("an edited goal is drafted again, and a lost reply starts one task", async () => {
  await visit("Run");
  await page.getByLabel("Goal", { exact: true }).fill("turn on airplane mode");
  await button("Draft it").click();
  await see("Nothing has run yet");
  await page.getByLabel("Goal", { exact: true }).fill("turn off dark theme");
  await button("Confirm and run").waitFor({ state: "detached" });
  await button("Draft it").click();
  await page.getByLabel("Exact goal").fill("turn on dark theme");
  await button("Draft it again").click();
  await button("Confirm and run").waitFor();
  assert.match(await page.getByLabel("Must show at the end").inputValue(), /dark theme.*true/i);
  assert.equal((await tasksOf("agent")).length, 0);

  await page.route(/\/v1\/tasks$/, (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await button("Confirm and run").click();
  await see("does not answer");
  await button("Confirm and run").click();
  await page.getByText("Verified", { exact: true }).waitFor();
  assert.equal((await tasksOf("agent")).length, 1);
});

test("a saved skill can still be installed after Esc, and a reopened dialog has no old error", async () => {
  await button("Save as skill").click();
  await page.getByLabel("Name").pressSequentially("dark\n");
  await see("Its test passes");
  await page.keyboard.press("Escape");
  await visit("Skills");
  await button("Review and install dark").click();
  await button("Grant this and install").click();
  await dialog.getByText("Installed", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await button("Review and install dark").waitFor({ state: "detached" });

  for (const [name, opener, field] of [
    ["Markets", "Add a market", "Source"],
    ["Home", "New emulator", "Key"],
  ]) {
    await visit(name);
    await button(opener).click();
    await dialog.getByLabel(field).first().pressSequentially("no such thing!\n");
    await dialog.getByRole("alert").waitFor();
    await page.keyboard.press("Escape");
    await dialog.waitFor({ state: "detached" });
    await button(opener).click();
    await dialog.getByLabel(field).first().waitFor();
    assert.equal(await dialog.getByRole("alert").count(), 0);
    await page.keyboard.press("Escape");
  }
});

test("a failed task shows its hint, candidates and last picture, and Back finds its form as it was", async () => {
  await ok("run", "app.open", "app=Settings", "from_start=true");
  await visit("Run");
  await page.getByLabel("Skill", { exact: true }).selectOption("ui.tap");
  await page.getByLabel(/^Target/).fill("Bättary");
  await button("Run ui.tap").click();
  await see("The screen when it failed");
  const [{ id, error }] = await tasksOf("ui.tap");
  const showsAll = async () => {
    await see(error.hint);
    await page.getByLabel("Candidates").getByText("Battery").first().waitFor();
    assert.ok(
      await page
        .getByRole("img", { name: "The phone's screen" })
        .first()
        .evaluate((image) => image.decode().then(() => image.naturalWidth > 0)),
    );
  };
  await showsAll();
  await examine(page, "failed");
  await page.goBack();
  assert.equal(await page.getByLabel(/^Target/).inputValue(), "Bättary");
  await page.goto(
    `file://${resolve((await thenar("task", "show", id, "--html", "failed.html")).file)}`,
  );
  await showsAll();
  await page.goto(`${origin}/ui`);
});

test("history is searched by goal, id and error in any case, and keeps its filter", async () => {
  const [[goal], [failed]] = [await tasksOf("agent"), await tasksOf("ui.tap")];
  await visit("History");
  for (const [words, task] of [
    ["DARK turn", goal],
    ["target_not_found", failed],
    [goal.id, goal],
    ["bÄttary", failed],
  ]) {
    await page.getByLabel("Search").fill(words);
    await until(
      async () =>
        (await rows.count()) === 2 && (await page.locator(`a[href$=${task.id}]`).count()) === 1,
    );
  }
  await page.getByRole("link", { name: "ui.tap" }).click();
  await page.goBack();
  assert.equal(await page.getByLabel("Search").inputValue(), "bÄttary");
  await page.getByLabel("Search").fill("*");
  await see("No task matches");
});

test("emulators go by their keys, and a destroyed one is no longer chosen", async () => {
  for (const key of ["ann", "bob"])
    await ok("emulator", "create", "--key", key, "--template", "virtual");
  await visit("Home");
  await button("Use bob").click();
  for (const name of ["History", "Run"]) {
    await visit(name);
    assert.match(
      await page.getByRole("combobox", { name: "Device" }).innerText(),
      /ann[^]*bob|bob[^]*ann/,
    );
  }
  await ok("emulator", "destroy", "--key", "bob");
  await see("No device is chosen");
  await button("Use the virtual phone").click();
});

test("a package is updated with what is wider first, reinstalled, revoked and removed", async () => {
  await publish({});
  await visit("Markets");
  await button("Add a market").click();
  await page.getByLabel("Source").fill(resolve("shop"));
  await page.getByLabel("Name").pressSequentially("mine\n");
  await button("Review acme/a").click();
  await button("Grant this and install").click();
  await dialog.getByText("Installed", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await see("1.0.0 is installed");

  await publish({ version: "1.1.0", description: "Another text", more: '"tap"' });
  await button("Refresh").click();
  await see("1.1.0 · mine");
  await visit("Skills");
  await button("Update to 1.1.0").click();
  await dialog.getByLabel("Version").waitFor();
  assert.equal(await dialog.locator(".badge").first().innerText(), "Wider");
  await examine(page, "update");
  await button("Grant this and install").click();
  await dialog.getByText("Installed", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await see("acme/a 1.1.0");
  await rows.filter({ hasText: "local.dark" }).getByText("May").waitFor();

  const { digest } = await ok("skill", "show", "acme.a");
  writeFileSync(`home/packages/${digest}.wasm`, "damaged");
  await button("Audit acme.a").click();
  await button("Reinstall").click();
  await button("Grant this and install it again").click();
  await dialog.getByText("Installed", { exact: true }).waitFor();
  await page.keyboard.press("Escape");
  await ok("run", "acme.a");

  await ok("market", "revoke", "acme/a", "--market", "shop", "--key", "key");
  await ok("market", "refresh");
  await visit("Run");
  assert.ok(await page.getByRole("option", { name: "acme.a (revoked)" }).isDisabled());
  await visit("Skills");
  await button("Audit acme.a").click();
  await see("It fails the audit");
  await button("Remove this package").click();
  await ok("skill", "show", "acme.a");
  await button("Remove it").click();
  await button("Audit acme.a").waitFor({ state: "detached" });

  await visit("Audit log");
  await page.getByLabel("Search").fill("REMOVE acme/a");
  await until(async () => (await rows.count()) === 2);
  assert.match(await rows.last().innerText(), /remove[^]*acme\/a/);
  await visit("Home");
  await page.goBack();
  assert.equal(await page.getByLabel("Search").inputValue(), "REMOVE acme/a");
});

test("all of 60 packages and of 60 snapshots are listed, and a market is removed", async () => {
  for (let number = 0; number < 60; number++) await publish({ name: `p${number}` });
  await ok("market", "refresh");
  await visit("Markets");
  await see("All 60 packages");
  assert.equal(await page.getByRole("button", { name: /^Review/ }).count(), 60);
  await button("Remove mine").click();
  await button("Remove it").click();
  await see("You follow no market");

  for (let number = 0; number < 60; number++) await ok("run", "device.performance");
  // Smaller pages show that each is followed.
  await page.route(/limit=200/, (route) =>
    route.continue({ url: route.request().url().replace("limit=200", "limit=25") }),
  );
  await visit("Performance");
  await until(async () => (await page.getByLabel("Before").getByRole("option").count()) === 60);
});

test("a suite's run is listed, with its failure and its task", async () => {
  writeFileSync("good.yaml", "appId: com.example.shop\n---\n- launchApp");
  writeFileSync(
    "bad.yaml",
    "appId: com.example.shop\n---\n- extendedWaitUntil: {visible: Carts, timeout: 0}",
  );
  await thenar("test", "good.yaml", "bad.yaml");
  await visit("Suites");
  await see("1 failed");
  await rows.getByRole("link").click();
  await see("bad.yaml, line 3");
  await examine(page, "suite-run");
  await page.getByRole("link", { name: "Task 1" }).first().click();
  await see("The screen when it failed");
});

test("a policy is tried, checked, compared and saved, but not over a newer one or with a token", async () => {
  const first = '# Mine\r\nprofile = "standard"\r\n';
  writeFileSync("home/policy.toml", first);
  await visit("Policy");
  const editor = page.getByLabel("policy.toml");
  const rule =
    '# Mine\nprofile = "standard"\n[[rule]]\nid = "no-help"\neffect = "deny"\nlabel = "Help"\n';
  await editor.fill(rule.replace("deny", "dany"));
  await button("Check and review").click();
  await see("policy.toml, line 5");
  await editor.fill(rule);
  await page.getByLabel("App", { exact: true }).fill("com.example.shop");
  await page.getByLabel("Label").pressSequentially("Help\n");
  await page.getByRole("region", { name: "Try it" }).getByText("no-help").first().waitFor();
  await examine(page, "policy-editor");
  await button("Check and review").click();
  await dialog.getByText('+id = "no-help"').waitFor();
  await examine(page, "policy-difference");

  writeFileSync("home/policy.toml", 'profile = "strict"');
  await button("Save").click();
  await see("your copy is stale");
  assert.equal(readFileSync("home/policy.toml", "utf8"), 'profile = "strict"');
  writeFileSync("home/policy.toml", first);

  const headers = {
    authorization: `Bearer ${(await ok("token", "create", "--role", "operator")).token}`,
  };
  const { digest } = await (await fetch(`${origin}/ui/api/policy/file`, { headers })).json();
  const body = JSON.stringify({ text: rule, digest });
  assert.equal(
    (await fetch(`${origin}/ui/api/policy/file`, { method: "POST", headers, body })).status,
    403,
  );

  await button("Save").click();
  await rows.getByText("no-help").waitFor();
  assert.equal(readFileSync("home/policy.toml", "utf8"), rule.replaceAll("\n", "\r\n"));
  await visit("Audit log");
  await page.getByLabel("Search").fill("policy no-help");
  await rows.getByText("workbench").waitFor();
});
