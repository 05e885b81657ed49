#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "thenar.h"

static void flag(const char *name, bool value) { thenar_output_json(name, value ? "true" : "false"); }

static bool says(thenar_string report, const char *name, const char *value) {
    return !strcmp(thenar_field(report.text, name), value);
}

static thenar_result privileged(const char *shop) {
    thenar_string granted, state, listed, kept;
    thenar_screen screen;
    thenar_change change;
    THENAR_TRY(thenar_read_text(false, &screen));
    THENAR_TRY(thenar_screenshot(0, false, NULL));
    THENAR_TRY(thenar_tap_point(45, 130, NULL, &change));
    flag("pixels", strstr(screen.view.text, "Email") && change.new_page);
    const char *uninstalled = thenar_install_app("a.apk", NULL)->code.text;
    thenar_output("refused", thenar_format("%s %s", uninstalled, thenar_locate("a lamp", NULL)->code.text));
    THENAR_TRY(thenar_capture_logs(shop, "info", 10, NULL));
    THENAR_TRY(thenar_capture_bundle(shop, NULL));
    THENAR_TRY(thenar_measure(&kept));
    flag("evidence", thenar_field(kept.text, "artifact"));
    THENAR_TRY(thenar_set_permission(shop, "ACCESS_FINE_LOCATION", true, &granted));
    THENAR_TRY(thenar_cold_launch(shop, NULL));
    THENAR_TRY(thenar_rotate("portrait", NULL));
    THENAR_TRY(thenar_open_link(shop, "https://shop.example.com/lamp", NULL));
    THENAR_TRY(thenar_stop_app(shop, NULL));
    THENAR_TRY(thenar_clear_data(shop, NULL));
    THENAR_TRY(thenar_inspect_app(shop, &state));
    THENAR_TRY(thenar_uninstall_app(shop, NULL));
    THENAR_TRY(thenar_list_apps("", "user", 10, &listed));
    flag("apps", says(granted, "granted", "true") && says(state, "stopped", "true") && says(listed, "total", "1"));
    return NULL;
}

static thenar_result tour(const char *words) {
    thenar_change change, back;
    thenar_elements found;
    thenar_collection rows;
    thenar_screen screen;
    thenar_picture picture;
    thenar_string called;
    bool exists, verified;
    const char *conditions[] = {"Cancel"};
    THENAR_TRY(thenar_open_settings("display", &change));
    thenar_output("title", change.screen.title.text);
    THENAR_TRY(thenar_find("Dark the", &found));
    flag("partial", thenar_is_partial(found.items) && thenar_is(found.items, "unchecked"));
    thenar_output("missing", thenar_tap("Teleport", NULL)->code.text);
    THENAR_TRY(thenar_open_app("settings", true, NULL));
    THENAR_TRY(thenar_scroll("down", NULL, &change));
    THENAR_TRY(thenar_swipe("down", NULL, 60, &back));
    flag("scrolled", change.changed && back.changed);
    THENAR_TRY(thenar_collect("role=button", NULL, NULL, 20, &rows));
    flag("complete", rows.complete);
    THENAR_TRY(thenar_scroll_to("Battery", "up", NULL, 20, NULL));
    THENAR_TRY(thenar_open_app("com.example.shop", false, NULL));
    THENAR_TRY(thenar_tap("Sign in", NULL));
    THENAR_TRY(thenar_type_text("Email", words, NULL));
    THENAR_TRY(thenar_type_secret("Password", "shop", NULL));
    THENAR_TRY(thenar_find(thenar_format("value=%s", thenar_quote(words)), &found));
    thenar_output("typed", found.items[0].text.text);
    THENAR_TRY(thenar_press_key("hide_keyboard", NULL));
    THENAR_TRY(thenar_call("ui.find", thenar_format("{\"target\": %s}", thenar_json("Email")), &called));
    THENAR_TRY(thenar_exists(thenar_label("Email"), &exists));
    flag("found", exists && !strcmp(thenar_field(called.text, "found"), "true"));
    THENAR_TRY(thenar_screenshot(200, false, &picture));
    thenar_output_json("picture", thenar_format("%u", picture.height));
    THENAR_TRY(thenar_look(&screen));
    THENAR_TRY(thenar_look_with(screen.hash.text, false, 0, &screen));
    thenar_output("quiet", screen.view.text);
    THENAR_TRY(privileged("com.example.shop"));
    THENAR_TRY(thenar_open_app("com.example.notes", false, NULL));
    THENAR_TRY(thenar_wait_until("Shopping list", 1000, NULL));
    THENAR_TRY(thenar_long_press("Shopping list", NULL));
    THENAR_TRY(thenar_finish_verify(conditions, 1, &verified));
    flag("verified", verified);
    return NULL;
}

static thenar_result gestures(void) {
    thenar_change change;
    thenar_elements found;
    bool exists;
    THENAR_TRY(thenar_open_app("settings", true, NULL));
    THENAR_TRY(thenar_swipe_between(500, 1800, 520, 700, 900, &change));
    flag("swiped", change.changed);
    THENAR_TRY(thenar_open_settings("sound", NULL));
    THENAR_TRY(thenar_set_slider("Media volume", 30, &change));
    THENAR_TRY(thenar_exists("role=slider number=30", &exists));
    flag("slid", change.changed && exists);
    THENAR_TRY(thenar_open_app("com.example.notes", false, NULL));
    THENAR_TRY(thenar_drag("Shopping list", "Ideas for the weekend", &change));
    THENAR_TRY(thenar_exists("label=\"Shopping list\" below=\"Ideas for the weekend\"", &exists));
    flag("dragged", change.changed && exists);
    THENAR_TRY(thenar_open_app("com.example.shop", false, NULL));
    THENAR_TRY(thenar_tap("Store map", NULL));
    THENAR_TRY(thenar_multi_tap("Floor plan", 2, &change));
    flag("tapped_twice", strstr(change.diff.text, "Zoom: 200%"));
    THENAR_TRY(thenar_pinch("Floor plan", 0.5, &change));
    THENAR_TRY(thenar_exists(thenar_label("Zoom: 100%"), &exists));
    flag("pinched", change.changed && exists);
    THENAR_TRY(thenar_open_app("com.example.shop", true, NULL));
    THENAR_TRY(thenar_tap("Delivery address", NULL));
    THENAR_TRY(thenar_type_text("id=name", "Ana", NULL));
    THENAR_TRY(thenar_append_text(THENAR_FOCUSED_FIELD, " Lee", &change));
    THENAR_TRY(thenar_find("id=name", &found));
    thenar_output("appended", change.changed ? found.items[0].text.text : NULL);
    return NULL;
}

static thenar_result phone_state(const char *shop) {
    thenar_string report;
    THENAR_TRY(thenar_device_info(&report));
    thenar_output_json("info", report.text);
    THENAR_TRY(thenar_wake(&report));
    thenar_output_json("woken", report.text);
    THENAR_TRY(thenar_list_notifications(shop, 1, &report));
    thenar_output_json("listed", report.text);
    /* The first object begins just after the list's bracket. */
    const char *newest = thenar_field(report.text, "notifications") + 1;
    THENAR_TRY(thenar_open_notification(thenar_field(newest, "id"), &report));
    thenar_output_json("opened", report.text);
    THENAR_TRY(thenar_set_clipboard("茶 tea", &report));
    thenar_output_json("copied", report.text);
    THENAR_TRY(thenar_read_clipboard(&report));
    thenar_output_json("pasted", report.text);
    THENAR_TRY(thenar_set_state("language", "de-DE", shop, true, &report));
    thenar_output_json("language", report.text);
    THENAR_TRY(thenar_add_media("cat.png", true, &report));
    thenar_output_json("added", report.text);
    return NULL;
}

static thenar_result pay(void) {
    uint32_t count;
    THENAR_TRY(thenar_payments(&count));
    thenar_output_json("before", thenar_format("%u", count));
    THENAR_TRY(thenar_open_app("com.example.shop", false, NULL));
    THENAR_TRY(thenar_tap("Cart", NULL));
    THENAR_TRY(thenar_tap("Pay now", NULL));
    THENAR_TRY(thenar_payments(&count));
    thenar_output_json("after", thenar_format("%u", count));
    return NULL;
}

thenar_result thenar_run(const char *skill) {
    if (!strcmp(skill, "local.tour")) return tour(thenar_input("words"));
    if (!strcmp(skill, "local.gestures")) return gestures();
    if (!strcmp(skill, "local.state")) return phone_state("com.example.shop");
    if (!strcmp(skill, "local.pay")) return pay();
    if (!strcmp(skill, "local.film")) {
        thenar_string stopped, listed;
        THENAR_TRY(thenar_start_recording(true, false, 20, NULL));
        THENAR_TRY(thenar_stop_recording(NULL, &stopped));
        THENAR_TRY(thenar_list_recordings(&listed));
        flag("kept", strstr(listed.text, thenar_field(stopped.text, "artifact")));
        return NULL;
    }
    if (!strcmp(skill, "local.words")) {
        thenar_elements found;
        THENAR_TRY(thenar_open_settings("wifi", NULL));
        THENAR_TRY(thenar_find("role=switch like=wifi", &found));
        flag("on", thenar_is(found.items, "on") && thenar_is(found.items, "checked"));
        flag("off", thenar_is(found.items, "off"));
        flag("named", strcmp(found.items->labels.items->text, "Wi-Fi") && thenar_is_named(found.items, "wi-fi"));
        thenar_output("plain", thenar_plain("Wi\u2011Fi \u2018a\u2019 5\u202fG\u00adHz"));
        return NULL;
    }
    if (!strcmp(skill, "local.dice")) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        thenar_output("random", thenar_format("%u", arc4random()));
        thenar_output("time", thenar_format("%ld", now.tv_nsec));
        return NULL;
    }
    thenar_log("about to stumble");
    THENAR_TRY(thenar_tap("Settings", NULL));
    return NULL;
}
