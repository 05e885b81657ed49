import random
import time

import thenar as phone


def code_of(function, argument):
    try:
        return function(argument)
    except phone.Failure as failure:
        return failure.code


@phone.skill("local.tour")
def tour(words):
    output = {"title": phone.open_settings("display").screen.title, "partial": phone.find("Dark the")[0].partial}
    try:
        phone.tap("Teleport")
    except phone.Failure as failure:
        output["missing"] = failure.code
    phone.open_app("settings", from_start=True)
    output["scrolled"] = phone.scroll("down").changed and phone.swipe("down").changed
    output["complete"] = phone.collect("role=button").complete
    phone.scroll_to("Battery", direction="up")
    phone.open_app("com.example.shop")
    phone.tap("Sign in")
    phone.type_text("Email", words)
    phone.type_secret("Password", "shop")
    output["typed"] = phone.find("value=" + phone.quote(words))[0].text
    phone.press_key("hide_keyboard")
    output["found"] = phone.call("ui.find", target="Email")["found"] and phone.exists(phone.label("Email"))
    output["picture"] = phone.screenshot(max_side=200).height
    output["quiet"] = phone.look(since=phone.look().hash).view
    shop = "com.example.shop"
    output["pixels"] = "Email" in phone.read_text().view and phone.screenshot() and phone.tap_point(45, 130).new_page
    output["refused"] = f"{code_of(phone.install_app, 'a.apk')} {code_of(phone.locate, 'a lamp')}"
    output["evidence"] = all(
        "artifact" in kept for kept in [phone.capture_logs(shop), phone.measure(), phone.capture_bundle(shop)]
    )
    done = [phone.set_permission(shop, "ACCESS_FINE_LOCATION", True), phone.cold_launch(shop), phone.rotate("portrait")]
    done += [phone.open_link(shop, "https://shop.example.com/lamp"), phone.stop_app(shop), phone.clear_data(shop)]
    done += [phone.inspect_app(shop), phone.uninstall_app(shop)]
    output["apps"] = done[0]["granted"] and done[6]["stopped"] and phone.list_apps(kind="user")["total"] == 1
    phone.open_app("com.example.notes")
    phone.wait_until("Shopping list", 1)
    phone.long_press("Shopping list")
    output["verified"] = phone.finish_verify("Cancel")
    return output


@phone.skill("local.stumble")
def stumble():
    phone.log("about to stumble")
    phone.tap("Settings")


@phone.skill("local.film")
def film():
    stopped = phone.stop_recording(phone.start_recording(seconds=20)["id"])
    return {"kept": stopped["status"] == "complete" and phone.list_recordings()["recordings"] == [stopped]}


@phone.skill("local.dice")
def dice():
    return {"random": random.random(), "time": time.time()}
