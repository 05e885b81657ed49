// For tests/bench/live.py. It watches the workbench at the given link, and prints what it measured on a film.
// It then goes on watching, or not, as each line of its input says.

import { createInterface } from "node:readline";
import { browse } from "./rig.mjs";

const SECONDS = 10;

const { browser, page } = await browse();
await page.goto(process.argv[2]);
const video = page.locator("video:not([hidden])");

async function watch() {
  await page.evaluate(() => (location.hash = "#/run"));
  await video.waitFor();
}

/** The film has the low 20 bits of the time across its top. */
function measure(element, seconds) {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const delays = [];
  const onFrame = (_, { expectedDisplayTime }) => {
    context.drawImage(element, 0, 8, element.videoWidth, 16, 0, 0, 200, 1);
    const { data } = context.getImageData(0, 0, 200, 1);
    let drawn = 0;
    for (let bit = 0; bit < 20; bit++) drawn = drawn * 2 + Number(data[(bit * 10 + 5) * 4] > 127);
    delays.push(
      (Date.now() + Math.max(0, expectedDisplayTime - performance.now()) - drawn) % 2 ** 20,
    );
    element.requestVideoFrameCallback(onFrame);
  };
  element.requestVideoFrameCallback(onFrame);
  return new Promise((resolve) => setTimeout(() => resolve(delays), seconds * 1000));
}

for await (const line of createInterface(process.stdin)) {
  let answer = null;
  if (line === "leave") await page.evaluate(() => (location.hash = "#/policy"));
  else await watch();
  if (line === "measure") {
    const delays = await video.evaluate(measure, SECONDS);
    answer = { frames_a_second: delays.length / SECONDS, delays };
  }
  console.log(JSON.stringify(answer));
}
await browser.close();
