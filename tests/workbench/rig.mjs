// thenar with a data folder of its own, and Chromium signed in to it.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

const { THENAR, THENAR_TEST_PICTURES } = process.env;
const LAPTOP = { width: 1366, height: 820 };
const NARROW = { width: 390, height: 844 };

/** Gives the command's JSON, whether or not it succeeds. */
export const thenar = (...words) =>
  new Promise((resolve) =>
    execFile(THENAR, [...words, "--json"], (_, out) => resolve(JSON.parse(out))),
  );

export async function ok(...words) {
  const result = await thenar(...words);
  assert.ok(!result.error, JSON.stringify(result.error));
  return result;
}

export async function serve(port = 0, device = "virtual") {
  const server = spawn(THENAR, ["open", "--no-browser", "--port", port, "--device", device]);
  const [line] = await once(createInterface(server.stdout), "line");
  const link = new URL(line.split(" ").at(-1));
  return { link, stop: () => (server.kill(), once(server, "exit")) };
}

/** `complaints` collects what the pages throw, and what the browser refuses them. */
export async function browse() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
    encoding: "utf8",
  }).trim();
  const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  const context = await browser.newContext({
    viewport: LAPTOP,
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const [page, complaints] = [await context.newPage(), []];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  page.on(
    "console",
    (message) =>
      /Content.Security.Policy|Trusted/i.test(message.text()) && complaints.push(message.text()),
  );
  return { browser, page, complaints };
}

/** Checks the page as it stands at two widths, one light and one dark. THENAR_TEST_PICTURES keeps a picture of each. */
export async function examine(page, name) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  for (const [size, colorScheme] of [
    [NARROW, "dark"],
    [LAPTOP, "light"],
  ]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const faults = await page.evaluate(async () => {
      const { violations } = await globalThis.axe.run({
        runOnly: ["wcag2a", "wcag2aa", "wcag21aa"],
        resultTypes: ["violations"],
      });
      const spills =
        document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
      return [
        ...spills,
        ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      ];
    });
    if (THENAR_TEST_PICTURES)
      await page.screenshot({
        path: `${THENAR_TEST_PICTURES}/${name}-${size.width}.png`,
        fullPage: size === NARROW,
      });
    assert.deepEqual(faults, [], `${name} at ${size.width}`);
  }
}

/** Publishes a flow that opens Settings in the market `shop`, which it makes if need be. */
export async function publish({
  name = "a",
  version = "1.0.0",
  description = "Opens Settings",
  more = "",
}) {
  if (!existsSync("shop")) {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", "key"]);
    await ok("market", "init", "shop", "--key", "key");
  }
  mkdirSync("a", { recursive: true });
  writeFileSync(
    "a/skill.toml",
    `[package]\nname = "acme/${name}"\nversion = "${version}"\n[[skill]]\nname = "acme.${name}"\ndescription = ${JSON.stringify(description)}
    apps = ["*"]\ncapabilities = ["observe", "launch", ${more}]\nsteps = [{ open = "com.android.settings" }]`,
  );
  await ok("skill", "build", "a", "-o", "a.wasm");
  await ok("skill", "sign", "a.wasm", "--key", "key");
  await ok("market", "publish", "a.wasm", "--market", "shop", "--key", "key");
}

export async function until(holds) {
  for (const deadline = Date.now() + 30_000; !(await holds()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `it never held: ${holds}`);
  }
}

export const adbShell = (serial, line) =>
  execFileSync("adb", ["-s", serial, "shell", line], { encoding: "utf8" });

/** Runs a command of the served phone's own, such as `fault film on`. */
export const control = (serial, line) => adbShell(serial, `virtual ${line}`);

/** What a person does on a page. */
export const hands = (page) => ({
  button: (name) => page.getByRole("button", { name, exact: true }),
  see: (text) => page.getByText(text).first().waitFor(),
  visit: (name) => page.getByRole("navigation").getByRole("link", { name }).click(),
  setHidden: (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value),
});

/** As parts of the display's width and height. */
export async function middleOf(target) {
  const bounds = (await ok("run", "ui.find", `target=${target}`)).output.elements[0].bounds;
  return [(bounds[0] + bounds[2]) / 2 / 1080, (bounds[1] + bounds[3]) / 2 / 2400];
}

export async function clickAt(area, [across, down]) {
  const { width, height } = await area.boundingBox();
  await area.click({ position: { x: width * across, y: height * down } });
}
