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


@phone.skill("local.gestures")
def gestures():
    phone.open_app("settings", from_start=True)
    output = {"swiped": phone.swipe_between((500, 1800), (520, 700), duration_ms=900).changed}
    phone.open_settings("sound")
    output["slid"] = phone.set_slider("Media volume", 30).changed and phone.exists("role=slider number=30")
    phone.open_app("com.example.notes")
    dragged = phone.drag("Shopping list", "Ideas for the weekend")
    output["dragged"] = dragged.changed and phone.exists('label="Shopping list" below="Ideas for the weekend"')
    phone.open_app("com.example.shop")
    phone.tap("Store map")
    output["tapped_twice"] = "Zoom: 200%" in phone.multi_tap("Floor plan").diff
    output["pinched"] = phone.pinch(0.5, within="Floor plan").changed and phone.exists(phone.label("Zoom: 100%"))
    phone.open_app("com.example.shop", from_start=True)
    phone.tap("Delivery address")
    phone.type_text("id=name", "Ana")
    output["appended"] = phone.append_text(phone.FOCUSED_FIELD, " Lee").changed and phone.find("id=name")[0].text
    return output


@phone.skill("local.state")
def state():
    shop = "com.example.shop"
    output = {"info": phone.device_info(), "woken": phone.wake(), "listed": phone.list_notifications(shop, limit=1)}
    output["opened"] = phone.open_notification(output["listed"]["notifications"][0]["id"])
    output["copied"] = phone.set_clipboard("茶 tea")
    output["pasted"] = phone.read_clipboard()
    output["language"] = phone.set_state("language", "de-DE", app=shop, restore=True)
    output["added"] = phone.add_media("cat.png", restore=True)
    return output


@phone.skill("local.pay")
def pay():
    before = phone.payments()
    phone.open_app("com.example.shop")
    phone.tap("Cart")
    phone.tap("Pay now")
    return {"before": before, "after": phone.payments()}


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


@phone.skill("local.words")
def words():
    phone.open_settings("wifi")
    [switch] = phone.find("role=switch like=wifi")
    return {
        "on": switch.on and "on" in switch.states and "checked" in switch.states,
        "off": "off" in switch.states,
        "named": "Wi-Fi" not in switch.labels and switch.is_named("wi-fi"),
        "plain": phone.plain("Wi\u2011Fi \u2018a\u2019 5\u202fG\u00adHz"),
    }
