import * as phone from "thenar";

phone.skill("example.about_js", ({ fact }) => {
  const row = phone.label(fact);
  phone.call("settings.navigate", { path: "About phone" });
  phone.scrollTo(row);
  const value = phone.find(row)[0].labels[1];
  if (value === undefined) throw new phone.Failure("TARGET_NOT_FOUND", "that row has no value");
  return { value };
});
