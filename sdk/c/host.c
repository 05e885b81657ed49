/* The host's functions, in the component model's canonical ABI. The linker drops those that a skill does not use. */
#include <stdlib.h>
#include <string.h>

#include "thenar.h"

#define IMPORT(interface, name) __attribute__((import_module("thenar:skill/" interface "@1.0.0"), import_name(name)))
/* How a string and an optional string are declared, and passed. */
#define STRING const char *, size_t
#define OPTION int, const char *, size_t
#define TEXT(text) (text), strlen(text)
#define MAYBE(text) (text) != NULL, (text), (text) ? strlen(text) : 0

typedef struct {
    bool failed;
    union { thenar_failure failure; thenar_collection collection; thenar_element element; } value;
} reply;

static thenar_result unpack(const reply *got, void *result, size_t size) {
    if (got->failed) return memcpy(malloc(sizeof(thenar_failure)), &got->value, sizeof(thenar_failure));
    if (result) memcpy(result, &got->value, size);
    return NULL;
}

#define ASK(result, function, ...) \
    reply got;                     \
    function(__VA_ARGS__, &got);   \
    return unpack(&got, result, sizeof *result)

IMPORT("observe", "look-with") void host_look_with(OPTION, int, uint32_t, reply *);
IMPORT("observe", "find") void host_find(STRING, reply *);
IMPORT("observe", "wait-until") void host_wait_until(STRING, uint32_t, reply *);
IMPORT("tap", "tap-element") void host_tap(STRING, reply *);
IMPORT("tap", "long-press") void host_long_press(STRING, reply *);
IMPORT("swipe", "swipe") void host_swipe(STRING, OPTION, uint32_t, reply *);
IMPORT("swipe", "scroll") void host_scroll(STRING, OPTION, reply *);
IMPORT("swipe", "scroll-to") void host_scroll_to(STRING, OPTION, OPTION, uint32_t, reply *);
IMPORT("swipe", "collect") void host_collect(STRING, OPTION, OPTION, uint32_t, reply *);
IMPORT("text", "type-text") void host_type_text(STRING, STRING, reply *);
IMPORT("text", "append-text") void host_append_text(STRING, STRING, reply *);
IMPORT("text", "type-secret") void host_type_secret(STRING, STRING, reply *);
IMPORT("keys", "press-key") void host_press_key(STRING, reply *);
IMPORT("launch", "open-app") void host_open_app(STRING, int, reply *);
IMPORT("launch", "open-settings") void host_open_settings(STRING, reply *);
IMPORT("verify", "finish-verify") void host_finish_verify(const thenar_string *, size_t, reply *);
IMPORT("screenshot", "capture") void host_capture(int, uint32_t, int, reply *);
IMPORT("call", "call-skill") void host_call(STRING, STRING, reply *);
IMPORT("inspect", "list-apps") void host_list_apps(STRING, STRING, uint32_t, reply *);
IMPORT("inspect", "inspect-app") void host_inspect_app(STRING, reply *);
IMPORT("install", "install-app") void host_install_app(STRING, reply *);
IMPORT("lifecycle", "stop-app") void host_stop_app(STRING, reply *);
IMPORT("lifecycle", "clear-data") void host_clear_data(STRING, reply *);
IMPORT("lifecycle", "uninstall-app") void host_uninstall_app(STRING, reply *);
IMPORT("setup", "cold-launch") void host_cold_launch(STRING, reply *);
IMPORT("setup", "open-link") void host_open_link(STRING, STRING, reply *);
IMPORT("setup", "set-permission") void host_set_permission(STRING, STRING, int, reply *);
IMPORT("setup", "rotate") void host_rotate(STRING, reply *);
IMPORT("logs", "capture-logs") void host_capture_logs(OPTION, STRING, uint32_t, reply *);
IMPORT("metrics", "measure") void host_measure(reply *);
IMPORT("bundle", "capture-bundle") void host_capture_bundle(OPTION, reply *);
IMPORT("recording", "start-recording") void host_start_recording(int, int, uint32_t, reply *);
IMPORT("recording", "stop-recording") void host_stop_recording(OPTION, reply *);
IMPORT("recording", "list-recordings") void host_list_recordings(reply *);
IMPORT("vision", "read-text") void host_read_text(int, reply *);
IMPORT("vision", "locate") void host_locate(STRING, reply *);
IMPORT("point", "tap-point") void host_tap_point(uint32_t, uint32_t, OPTION, reply *);
IMPORT("gesture", "set-slider") void host_set_slider(STRING, uint32_t, reply *);
IMPORT("gesture", "drag") void host_drag(STRING, STRING, reply *);
IMPORT("gesture", "pinch") void host_pinch(OPTION, double, reply *);
IMPORT("gesture", "multi-tap") void host_multi_tap(STRING, uint32_t, reply *);
IMPORT("gesture", "swipe-between") void host_swipe_between(int32_t, int32_t, int32_t, int32_t, uint32_t, reply *);
IMPORT("notifications", "list-notifications") void host_list_notifications(OPTION, uint32_t, reply *);
IMPORT("notifications", "open-notification") void host_open_notification(STRING, reply *);
IMPORT("clipboard", "read-clipboard") void host_read_clipboard(reply *);
IMPORT("state", "wake") void host_wake(reply *);
IMPORT("state", "set-state") void host_set_state(STRING, STRING, OPTION, int, reply *);
IMPORT("state", "set-clipboard") void host_set_clipboard(STRING, reply *);
IMPORT("media", "add-media") void host_add_media(STRING, int, reply *);
IMPORT("info", "device-info") void host_device_info(reply *);
IMPORT("history", "payments") void host_payments(reply *);
IMPORT("log", "write") void host_log(STRING, STRING);

thenar_result thenar_look(thenar_screen *screen) {
    return thenar_look_with(NULL, false, 0, screen);
}

thenar_result thenar_look_with(const char *since, bool bounds, uint32_t skip, thenar_screen *screen) {
    ASK(screen, host_look_with, MAYBE(since), bounds, skip);
}

thenar_result thenar_find(const char *target, thenar_elements *found) {
    ASK(found, host_find, TEXT(target));
}

thenar_result thenar_exists(const char *target, bool *exists) {
    thenar_elements found;
    thenar_result failure = thenar_find(target, &found);
    if (exists) *exists = !failure && found.count > 0 && !thenar_is_partial(found.items);
    return failure;
}

thenar_result thenar_wait_until(const char *condition, uint32_t timeout_ms, thenar_screen *screen) {
    ASK(screen, host_wait_until, TEXT(condition), timeout_ms);
}

thenar_result thenar_tap(const char *target, thenar_change *change) {
    ASK(change, host_tap, TEXT(target));
}

thenar_result thenar_long_press(const char *target, thenar_change *change) {
    ASK(change, host_long_press, TEXT(target));
}

thenar_result thenar_swipe(const char *direction, const char *within, uint32_t percent, thenar_change *change) {
    ASK(change, host_swipe, TEXT(direction), MAYBE(within), percent);
}

thenar_result thenar_scroll(const char *direction, const char *within, thenar_change *change) {
    ASK(change, host_scroll, TEXT(direction), MAYBE(within));
}

thenar_result thenar_scroll_to(const char *target, const char *direction, const char *within, uint32_t max_scrolls,
                               thenar_change *change) {
    ASK(change, host_scroll_to, TEXT(target), MAYBE(direction), MAYBE(within), max_scrolls);
}

thenar_result thenar_collect(const char *target, const char *direction, const char *within, uint32_t max_scrolls,
                             thenar_collection *collection) {
    ASK(collection, host_collect, TEXT(target), MAYBE(direction), MAYBE(within), max_scrolls);
}

thenar_result thenar_type_text(const char *target, const char *text, thenar_change *change) {
    ASK(change, host_type_text, TEXT(target), TEXT(text));
}

thenar_result thenar_append_text(const char *target, const char *text, thenar_change *change) {
    ASK(change, host_append_text, TEXT(target), TEXT(text));
}

thenar_result thenar_type_secret(const char *target, const char *name, thenar_change *change) {
    ASK(change, host_type_secret, TEXT(target), TEXT(name));
}

thenar_result thenar_press_key(const char *key, thenar_change *change) {
    ASK(change, host_press_key, TEXT(key));
}

thenar_result thenar_open_app(const char *app, bool from_start, thenar_change *change) {
    ASK(change, host_open_app, TEXT(app), from_start);
}

thenar_result thenar_open_settings(const char *panel, thenar_change *change) {
    ASK(change, host_open_settings, TEXT(panel));
}

thenar_result thenar_finish_verify(const char *const *conditions, size_t count, bool *verified) {
    thenar_string *list = calloc(count + 1, sizeof *list);
    for (size_t i = 0; i < count; i++) list[i] = (thenar_string){TEXT(conditions[i])};
    ASK(verified, host_finish_verify, list, count);
}

thenar_result thenar_screenshot(uint32_t max_side, bool marks, thenar_picture *picture) {
    ASK(picture, host_capture, max_side != 0, max_side, marks);
}

thenar_result thenar_call(const char *skill, const char *input, thenar_string *output) {
    ASK(output, host_call, TEXT(skill), TEXT(input));
}

thenar_result thenar_list_apps(const char *filter, const char *kind, uint32_t limit, thenar_string *report) {
    ASK(report, host_list_apps, TEXT(filter), TEXT(kind), limit);
}

thenar_result thenar_inspect_app(const char *app, thenar_string *report) {
    ASK(report, host_inspect_app, TEXT(app));
}

thenar_result thenar_install_app(const char *apk, thenar_string *report) {
    ASK(report, host_install_app, TEXT(apk));
}

thenar_result thenar_stop_app(const char *app, thenar_string *report) {
    ASK(report, host_stop_app, TEXT(app));
}

thenar_result thenar_clear_data(const char *app, thenar_string *report) {
    ASK(report, host_clear_data, TEXT(app));
}

thenar_result thenar_uninstall_app(const char *app, thenar_string *report) {
    ASK(report, host_uninstall_app, TEXT(app));
}

thenar_result thenar_cold_launch(const char *app, thenar_string *report) {
    ASK(report, host_cold_launch, TEXT(app));
}

thenar_result thenar_open_link(const char *app, const char *url, thenar_string *report) {
    ASK(report, host_open_link, TEXT(app), TEXT(url));
}

thenar_result thenar_set_permission(const char *app, const char *permission, bool granted, thenar_string *report) {
    ASK(report, host_set_permission, TEXT(app), TEXT(permission), granted);
}

thenar_result thenar_rotate(const char *orientation, thenar_string *report) {
    ASK(report, host_rotate, TEXT(orientation));
}

thenar_result thenar_capture_logs(const char *app, const char *level, uint32_t lines, thenar_string *report) {
    ASK(report, host_capture_logs, MAYBE(app), TEXT(level), lines);
}

thenar_result thenar_measure(thenar_string *report) {
    reply got;
    host_measure(&got);
    return unpack(&got, report, sizeof *report);
}

thenar_result thenar_capture_bundle(const char *app, thenar_string *report) {
    ASK(report, host_capture_bundle, MAYBE(app));
}

thenar_result thenar_start_recording(bool video, bool audio, uint32_t seconds, thenar_string *report) {
    ASK(report, host_start_recording, video, audio, seconds);
}

thenar_result thenar_stop_recording(const char *id, thenar_string *report) {
    ASK(report, host_stop_recording, MAYBE(id));
}

thenar_result thenar_list_recordings(thenar_string *report) {
    reply got;
    host_list_recordings(&got);
    return unpack(&got, report, sizeof *report);
}

thenar_result thenar_read_text(bool bounds, thenar_screen *screen) {
    ASK(screen, host_read_text, bounds);
}

thenar_result thenar_locate(const char *description, thenar_element *element) {
    ASK(element, host_locate, TEXT(description));
}

thenar_result thenar_tap_point(uint32_t x, uint32_t y, const char *picture, thenar_change *change) {
    ASK(change, host_tap_point, x, y, MAYBE(picture));
}

thenar_result thenar_set_slider(const char *target, uint32_t percent, thenar_change *change) {
    ASK(change, host_set_slider, TEXT(target), percent);
}

thenar_result thenar_drag(const char *target, const char *to, thenar_change *change) {
    ASK(change, host_drag, TEXT(target), TEXT(to));
}

thenar_result thenar_pinch(const char *target, double scale, thenar_change *change) {
    ASK(change, host_pinch, MAYBE(target), scale);
}

thenar_result thenar_multi_tap(const char *target, uint32_t count, thenar_change *change) {
    ASK(change, host_multi_tap, TEXT(target), count);
}

thenar_result thenar_swipe_between(int32_t from_x, int32_t from_y, int32_t to_x, int32_t to_y, uint32_t duration_ms,
                                   thenar_change *change) {
    ASK(change, host_swipe_between, from_x, from_y, to_x, to_y, duration_ms);
}

thenar_result thenar_device_info(thenar_string *report) {
    reply got;
    host_device_info(&got);
    return unpack(&got, report, sizeof *report);
}

thenar_result thenar_wake(thenar_string *report) {
    reply got;
    host_wake(&got);
    return unpack(&got, report, sizeof *report);
}

thenar_result thenar_list_notifications(const char *app, uint32_t limit, thenar_string *report) {
    ASK(report, host_list_notifications, MAYBE(app), limit);
}

thenar_result thenar_open_notification(const char *id, thenar_string *report) {
    ASK(report, host_open_notification, TEXT(id));
}

thenar_result thenar_read_clipboard(thenar_string *report) {
    reply got;
    host_read_clipboard(&got);
    return unpack(&got, report, sizeof *report);
}

thenar_result thenar_set_clipboard(const char *text, thenar_string *report) {
    ASK(report, host_set_clipboard, TEXT(text));
}

thenar_result thenar_set_state(const char *name, const char *value, const char *app, bool restore,
                               thenar_string *report) {
    ASK(report, host_set_state, TEXT(name), TEXT(value), MAYBE(app), restore);
}

thenar_result thenar_add_media(const char *file, bool restore, thenar_string *report) {
    ASK(report, host_add_media, TEXT(file), restore);
}

thenar_result thenar_payments(uint32_t *count) {
    reply got;
    host_payments(&got);
    return unpack(&got, count, sizeof *count);
}

void thenar_log(const char *message) {
    host_log(TEXT("info"), TEXT(message));
}
