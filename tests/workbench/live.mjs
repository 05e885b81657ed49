// Video and sound over WebRTC, from the phone ANDROID_SERIAL behind adb. Its media is really encoded, by ffmpeg.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { adbShell, browse, control, examine, hands, ok, serve, until } from "./rig.mjs";

const PHONE = process.env.ANDROID_SERIAL;
const server = await serve(0, PHONE);
const { browser, page, complaints } = await browse();
const { button, see, visit, setHidden } = hands(page);
const { origin } = server.link;
await page.goto(server.link.href);

const logged = (line) =>
  control(PHONE, "log")
    .split("\n")
    .filter((one) => one.startsWith(line)).length;
const running = (program) => logged(`run ${program}`) - logged(`end ${program}`);

/** The decoded frame's size, and its colours on a coarse grid. */
const decoded = (tab = page) =>
  tab.locator("video:not([hidden])").evaluate((video) => {
    const context = document.createElement("canvas").getContext("2d");
    context.drawImage(video, 0, 0, 8, 8);
    const bytes = context.getImageData(0, 0, 8, 8).data.filter((_, place) => place % 4 !== 3);
    return {
      width: video.videoWidth,
      light: bytes.reduce((sum, byte) => sum + byte) / bytes.length,
    };
  });

async function followsTheTheme(tab) {
  adbShell(PHONE, "cmd uimode night yes");
  await until(async () => (await decoded(tab)).light < 80);
  adbShell(PHONE, "cmd uimode night no");
  await until(async () => (await decoded(tab)).light > 170);
}

/** Offers to receive video as a program with this token would, and keeps the connection open. */
async function watchWithToken(token, change = "") {
  const sdp = await page.evaluate(async (change) => {
    const connection = (globalThis.own = new RTCPeerConnection());
    connection.addTransceiver("video", { direction: change === "send" ? "sendrecv" : "recvonly" });
    if (change === "data") connection.createDataChannel("input");
    await connection.setLocalDescription();
    return connection.localDescription.sdp;
  }, change);
  const headers = { authorization: `Bearer ${token}` };
  return fetch(`${origin}/ui/api/devices/${PHONE}/live`, {
    method: "POST",
    headers,
    body: JSON.stringify({ sdp }),
  });
}

afterEach(() => assert.deepEqual(complaints.splice(0), []));
after(() => Promise.all([browser.close(), server.stop()]));

test("decoded frames follow the phone, and no pictures are taken meanwhile", async () => {
  await ok("run", "app.open", "app=Settings");
  await visit("Run");
  await followsTheTheme();
  await assert.rejects(page.waitForRequest(/\/frame$/, { timeout: 1500 }));
  await examine(page, "video");
});

test("a second viewer of a still screen gets its picture from the same capture", async () => {
  const started = logged("run screenrecord");
  const second = await page.context().newPage();
  await second.goto(`${origin}/ui#/takeover`);
  assert.ok((await decoded(second)).light > 170);
  await followsTheTheme(second);
  await second.close();
  await followsTheTheme();
  assert.deepEqual([logged("run screenrecord"), running("screenrecord")], [started, 1]);
});

test("the video outlasts a turn of the display and the time limit, on one connection", async () => {
  let offers = 0;
  page.on("request", (request) => request.url().endsWith("/live") && offers++);
  control(PHONE, "fault short-screenrecord on");
  for (const [orientation, width] of [
    ["landscape", 1280],
    ["portrait", 576],
  ]) {
    await ok("run", "device.set", `orientation=${orientation}`, "--yes");
    await until(async () => (await decoded()).width === width);
    await followsTheTheme();
  }
  const started = logged("run screenrecord");
  await until(() => logged("run screenrecord") >= started + 2);
  control(PHONE, "fault short-screenrecord off");
  await followsTheTheme();
  assert.equal(offers, 0);
});

test("the sound is not silence, and is captured only while someone listens", async () => {
  assert.equal(logged("run scrcpy"), 0);
  await button("Listen").click();
  const loudest = await page.locator("audio").evaluate(async (audio) => {
    const context = new AudioContext();
    const analyser = context.createAnalyser();
    context.createMediaStreamSource(audio.srcObject).connect(analyser);
    const samples = new Float32Array(analyser.fftSize);
    for (let tries = 0; tries < 200 && Math.max(...samples) < 0.05; tries++) {
      await new Promise((resolve) => setTimeout(resolve, 100));
      analyser.getFloatTimeDomainData(samples);
    }
    return Math.max(...samples);
  });
  assert.ok(loudest >= 0.05, `${loudest}`);
  await button("Mute").click();
  await until(() => running("scrcpy") === 0);
});

test("a hidden tab ends the capture, and it starts again when the tab shows", async () => {
  await setHidden(true);
  await until(() => running("screenrecord") === 0);
  await setHidden(false);
  await followsTheTheme();
});

test("pictures show where the stream cannot connect, or the phone cannot encode", async () => {
  const showsPictures = async () => {
    await visit("Run");
    await page.getByRole("img", { name: "The phone's screen" }).waitFor();
    await sleep(2000);
    await page.waitForRequest(/\/frame$/);
    assert.equal(await page.locator("video:not([hidden])").count(), 0);
    await visit("Home");
    await until(() => running("screenrecord") === 0);
  };
  await visit("Home");
  await until(() => running("screenrecord") === 0);
  // As through a tunnel, the answer's address leads nowhere.
  await page.route(/\/live$/, async (route) => {
    const { sdp } = await (await route.fetch()).json();
    await route.fulfill({ json: { sdp: sdp.replace(/a=candidate.*\r\n/g, "") } });
  });
  await showsPictures();
  await page.unroute(/\/live$/);
  control(PHONE, "fault no-encoder on");
  await showsPictures();
  control(PHONE, "fault no-encoder off");
});

test("only an operator may watch, with nothing but media on loopback, and only until revoked", async () => {
  const create = (role) => ok("token", "create", "--role", role);
  const operator = await create("operator");
  assert.equal((await watchWithToken((await create("agent")).token)).status, 403);
  for (const change of ["data", "send"])
    assert.equal((await watchWithToken(operator.token, change)).status, 400);
  const { sdp } = await (await watchWithToken(operator.token)).json();
  assert.deepEqual(
    [...sdp.matchAll(/a=candidate:\S+ \d udp \d+ (\S+) \d+ typ (\w+)/g)].map((found) =>
      found.slice(1),
    ),
    [["127.0.0.1", "host"]],
  );
  await page.evaluate((sdp) => globalThis.own.setRemoteDescription({ type: "answer", sdp }), sdp);
  await page.waitForFunction(() => globalThis.own.connectionState === "connected");
  assert.equal(running("screenrecord"), 1);
  await ok("token", "revoke", operator.id);
  await until(() => running("screenrecord") === 0);
});

test("signing out ends the stream of a page that has not noticed", async () => {
  await visit("Run");
  await followsTheTheme();
  await page.route(/\/(activity|devices|frame)$/, () => {});
  await page.evaluate(() => fetch("/ui/api/sign-out", { method: "POST" }));
  await until(() => running("screenrecord") === 0);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await page.reload();
  await see("You are signed out");
});
