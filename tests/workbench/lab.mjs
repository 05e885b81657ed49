// The workbench of a lab whose one phone, a/virtual, shows the shop's cart.

import assert from "node:assert/strict";
import { browse, clickAt, examine, hands, middleOf, ok, serve, thenar, until } from "./rig.mjs";

const server = await serve(0, "any");
const { browser, page, complaints } = await browse();
const { button, see, visit } = hands(page);
try {
  await page.goto(server.link.href);
  await see("API 34");
  assert.equal(await page.getByRole("link", { name: "Policy" }).count(), 0);
  await examine(page, "lab-home");

  const paying = thenar("run", "ui.tap", "target=Pay now", "--wait");
  await visit("Approvals");
  await see("Pay now");
  await examine(page, "lab-approval");
  await button("Approve").click();
  assert.equal((await paying).status, "succeeded");

  await visit("Run");
  await page.getByLabel("Skill", { exact: true }).selectOption("ui.screenshot");
  await page.getByRole("button", { name: "Run ui.screenshot" }).click();
  await until(() => page.evaluate(() => document.querySelector("main img")?.naturalWidth > 0));
  await see("a/virtual");

  await ok("run", "app.open", "app=Shop", "from_start=true");
  const help = await middleOf("Help");
  await visit("Takeover");
  await page.getByLabel("Device").selectOption("a/virtual");
  await button("Take over").click();
  await see("is taken over");
  await examine(page, "lab-takeover");
  const screen = page.locator("main img").first();
  const before = await screen.screenshot();
  await clickAt(page.getByRole("application"), help);
  await until(async () => !before.equals(await screen.screenshot()));
  await button("Release").first().click();
  await until(async () => (await thenar("run", "ui.observe")).output?.title === "Help");
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
  await server.stop();
}
