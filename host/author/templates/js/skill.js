import * as phone from "thenar";

phone.skill("local.my_skill", ({ page }) => {
  phone.openApp("com.android.settings", { fromStart: true });
  phone.scrollTo(phone.label(page));
  const change = phone.tap(phone.label(page));
  return { title: change.screen.title };
});
