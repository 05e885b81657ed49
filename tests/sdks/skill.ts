import * as phone from "thenar";

function codeOf(attempt: () => unknown) {
  try {
    return attempt();
  } catch (failure) {
    return failure instanceof phone.Failure && failure.code;
  }
}

phone.skill("local.tour", async ({ words }: { words: string }) => {
  const output: Record<string, unknown> = { title: phone.openSettings("display").screen.title };
  output.partial = phone.find("Dark the")[0].partial;
  try {
    phone.tap("Teleport");
  } catch (failure) {
    output.missing = failure instanceof phone.Failure && failure.code;
  }
  phone.openApp("settings", { fromStart: true });
  output.scrolled = phone.scroll("down").changed && phone.swipe("down").changed;
  output.complete = phone.collect("role=button").complete;
  phone.scrollTo("Battery", { direction: "up" });
  phone.openApp("com.example.shop");
  phone.tap("Sign in");
  phone.typeText("Email", words);
  phone.typeSecret("Password", "shop");
  output.typed = phone.find(`value=${phone.quote(words)}`)[0].text;
  phone.pressKey("hide_keyboard");
  output.found = phone.call("ui.find", { target: "Email" }).found && phone.exists(phone.label("Email"));
  output.picture = phone.screenshot({ maxSide: 200 }).height;
  output.quiet = phone.look({ since: phone.look().hash }).view;
  const shop = "com.example.shop";
  phone.screenshot();
  output.pixels = phone.readText().view.includes("Email") && phone.tapPoint(45, 130).newPage;
  output.refused = `${codeOf(() => phone.installApp("a.apk"))} ${codeOf(() => phone.locate("a lamp"))}`;
  output.evidence = [phone.captureLogs(shop), phone.measure(), phone.captureBundle(shop)].every((kept) => kept.artifact);
  const done = [phone.setPermission(shop, "ACCESS_FINE_LOCATION", true), phone.coldLaunch(shop), phone.rotate("portrait")];
  done.push(phone.openLink(shop, "https://shop.example.com/lamp"), phone.stopApp(shop), phone.clearData(shop));
  done.push(phone.inspectApp(shop), phone.uninstallApp(shop));
  output.apps = done[0].granted && done[6].stopped && phone.listApps({ kind: "user" }).total === 1;
  phone.openApp("com.example.notes");
  phone.waitUntil("Shopping list", 1);
  phone.longPress("Shopping list");
  output.verified = phone.finishVerify("Cancel");
  return output;
});

phone.skill("local.gestures", () => {
  phone.openApp("settings", { fromStart: true });
  const swiped = phone.swipeBetween([500, 1800], [520, 700], { durationMs: 900 }).changed;
  phone.openSettings("sound");
  const slid = phone.setSlider("Media volume", 30).changed && phone.exists("role=slider number=30");
  phone.openApp("com.example.notes");
  const reordered = 'label="Shopping list" below="Ideas for the weekend"';
  const dragged = phone.drag("Shopping list", "Ideas for the weekend").changed && phone.exists(reordered);
  phone.openApp("com.example.shop");
  phone.tap("Store map");
  const tappedTwice = phone.multiTap("Floor plan").diff.includes("Zoom: 200%");
  const pinched = phone.pinch(0.5, { within: "Floor plan" }).changed && phone.exists(phone.label("Zoom: 100%"));
  phone.openApp("com.example.shop", { fromStart: true });
  phone.tap("Delivery address");
  phone.typeText("id=name", "Ana");
  const appended = phone.appendText(phone.FOCUSED_FIELD, " Lee").changed && phone.find("id=name")[0].text;
  return { swiped, slid, dragged, tapped_twice: tappedTwice, pinched, appended };
});

phone.skill("local.state", () => {
  const shop = "com.example.shop";
  const output: Record<string, phone.Report> = { info: phone.deviceInfo(), woken: phone.wake() };
  output.listed = phone.listNotifications(shop, { limit: 1 });
  output.opened = phone.openNotification(output.listed.notifications[0].id);
  output.copied = phone.setClipboard("茶 tea");
  output.pasted = phone.readClipboard();
  output.language = phone.setState("language", "de-DE", { app: shop, restore: true });
  output.added = phone.addMedia("cat.png", { restore: true });
  return output;
});

phone.skill("local.pay", () => {
  const before = phone.payments();
  phone.openApp("com.example.shop");
  phone.tap("Cart");
  phone.tap("Pay now");
  return { before, after: phone.payments() };
});

phone.skill("local.stumble", () => {
  phone.log("about to stumble");
  phone.tap("Settings");
});

phone.skill("local.film", () => {
  const stopped = phone.stopRecording(String(phone.startRecording({ seconds: 20 }).id));
  return { kept: JSON.stringify(phone.listRecordings()).includes(`"artifact":"${stopped.artifact}"`) };
});

phone.skill("local.dice", () => ({ random: Math.random(), time: Date.now() }));

phone.skill("local.words", () => {
  phone.openSettings("wifi");
  const [found] = phone.find("role=switch like=wifi");
  return {
    on: found.on && found.states.includes("on") && found.states.includes("checked"),
    off: found.states.includes("off"),
    named: !found.labels.includes("Wi-Fi") && found.isNamed("wi-fi"),
    plain: phone.plain("Wi\u2011Fi \u2018a\u2019 5\u202fG\u00adHz"),
  };
});
