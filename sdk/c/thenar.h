/* Write thenar skills in C. Each function is one call to the host; wit/ documents them in full.
 *
 * A call gives NULL, or why it failed. Its last argument receives the result, and may be NULL. So may `within`,
 * `direction` and `since`. Nothing needs freeing: each run has a fresh instance.
 */
#ifndef THENAR_H
#define THENAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These have the layout of the records in wit/types.wit. `text` ends in a zero byte. */
typedef struct { const char *text; size_t length; } thenar_string;
typedef struct { const thenar_string *items; size_t count; } thenar_strings;
typedef struct { thenar_string key, value; } thenar_fact;
typedef struct { const thenar_fact *items; size_t count; } thenar_extra;
typedef struct { thenar_string code, message, hint, outcome, details; thenar_extra extra; } thenar_failure;
typedef struct { int32_t left, top, right, bottom; thenar_extra extra; } thenar_bounds;
typedef struct {
    thenar_string target, role;
    thenar_strings labels;
    thenar_string text, id;
    thenar_strings states;
    thenar_bounds bounds;
    thenar_extra extra;
} thenar_element;
typedef struct { const thenar_element *items; size_t count; } thenar_elements;
typedef struct { bool in_scope; thenar_string app, activity, title, hash, view; thenar_extra extra; } thenar_screen;
typedef struct { bool changed, new_page, settled; thenar_string diff; thenar_screen screen; thenar_extra extra; } thenar_change;
typedef struct { thenar_elements elements; bool complete; thenar_change change; thenar_extra extra; } thenar_collection;
typedef struct { thenar_string artifact, media_type; uint32_t width, height; thenar_extra extra; } thenar_picture;

/* This target is the field that has the focus. */
#define THENAR_FOCUSED_FIELD "role=field focused=true"

/* NULL if all went well. */
typedef const thenar_failure *thenar_result;

/* You define this. It runs the skill called `skill`. */
thenar_result thenar_run(const char *skill);

/* Returns from the function if `call` fails, adding this line to the stack trace. */
#define THENAR_TRY(call)                                                          \
    do {                                                                          \
        thenar_result thenar_failed = (call);                                     \
        if (thenar_failed) return thenar_at(thenar_failed, __FILE__, __LINE__, __func__); \
    } while (0)

thenar_result thenar_at(thenar_result failure, const char *file, int line, const char *function);
/* A failure with a code of your own. */
thenar_result thenar_fail(const char *code, const char *message);

/* What thenar_run gives for a name that it does not know. `thenar skill build` then fails. */
thenar_result thenar_no_such_skill(const char *skill);

/* A field of a JSON object: a string's text, any other value's JSON, or NULL if there is none. */
const char *thenar_field(const char *json, const char *name);
/* That of the skill's input. */
const char *thenar_input(const char *name);
/* `text` as a JSON string. */
const char *thenar_json(const char *text);
/* Add a field to the skill's output. */
void thenar_output(const char *name, const char *text);
void thenar_output_json(const char *name, const char *json);

/* Like sprintf, into a new string. */
__attribute__((format(printf, 1, 2))) const char *thenar_format(const char *format, ...);
/* A literal for a target or condition. Whatever `text` holds, it stays one value. */
const char *thenar_quote(const char *text);
/* A target for this label, even if it looks like a ref or a term. */
const char *thenar_label(const char *text);
/* The text with the hyphens, spaces and quotes of a keyboard. Android writes "Wi-Fi" with another hyphen. */
const char *thenar_plain(const char *text);
/* Whether this is one of its labels, whatever the case of ASCII letters and the kinds of hyphen, space and quote. */
bool thenar_is_named(const thenar_element *element, const char *name);
/* Whether the element is in a state such as "checked". The view's "on" and "off" work too. */
bool thenar_is(const thenar_element *element, const char *state);
/* Whether its label only contains the one that was asked for. */
bool thenar_is_partial(const thenar_element *element);

thenar_result thenar_look(thenar_screen *screen);
/* With a view of only what changed `since` a hash, with bounds, or after `skip` lines. */
thenar_result thenar_look_with(const char *since, bool bounds, uint32_t skip, thenar_screen *screen);
/* The exact matches, else the partial ones, else none. */
thenar_result thenar_find(const char *target, thenar_elements *found);
/* Whether an element matches exactly. */
thenar_result thenar_exists(const char *target, bool *exists);
thenar_result thenar_wait_until(const char *condition, uint32_t timeout_ms, thenar_screen *screen);
thenar_result thenar_tap(const char *target, thenar_change *change);
thenar_result thenar_long_press(const char *target, thenar_change *change);
/* Moves a finger in `direction`, across `percent` of the screen or of the element `within`. */
thenar_result thenar_swipe(const char *direction, const char *within, uint32_t percent, thenar_change *change);
/* Shows more of what lies in `direction`. */
thenar_result thenar_scroll(const char *direction, const char *within, thenar_change *change);
/* Scrolls until `target` can be pressed. */
thenar_result thenar_scroll_to(const char *target, const char *direction, const char *within, uint32_t max_scrolls,
                               thenar_change *change);
/* Scrolls to the end of a list, gathering what matches `target`. */
thenar_result thenar_collect(const char *target, const char *direction, const char *within, uint32_t max_scrolls,
                             thenar_collection *collection);
/* Moves a slider to `percent`, from 0 to 100. */
thenar_result thenar_set_slider(const char *target, uint32_t percent, thenar_change *change);
/* Holds `target`, carries it to `to`, and lets go. */
thenar_result thenar_drag(const char *target, const char *to, thenar_change *change);
/* Moves two fingers on `target`, or with NULL on the page. A `scale` above 1 zooms in. */
thenar_result thenar_pinch(const char *target, double scale, thenar_change *change);
/* Taps two or three times in quick succession. */
thenar_result thenar_multi_tap(const char *target, uint32_t count, thenar_change *change);
/* Moves a finger in a straight line, in the pixels that bounds count in. */
thenar_result thenar_swipe_between(int32_t from_x, int32_t from_y, int32_t to_x, int32_t to_y, uint32_t duration_ms,
                                   thenar_change *change);
/* Replaces what a field holds. */
thenar_result thenar_type_text(const char *target, const char *text, thenar_change *change);
/* Adds to the end of what a field holds. */
thenar_result thenar_append_text(const char *target, const char *text, thenar_change *change);
/* Has the host type a secret that the manifest names. */
thenar_result thenar_type_secret(const char *target, const char *name, thenar_change *change);
thenar_result thenar_press_key(const char *key, thenar_change *change);
/* With `from_start` the app opens on its first page, not where it was left. */
thenar_result thenar_open_app(const char *app, bool from_start, thenar_change *change);
thenar_result thenar_open_settings(const char *panel, thenar_change *change);
/* Has the host check `count` conditions on a fresh screen. */
thenar_result thenar_finish_verify(const char *const *conditions, size_t count, bool *verified);
/* A `max_side` of 0 leaves the size to the host. */
thenar_result thenar_screenshot(uint32_t max_side, bool marks, thenar_picture *picture);
/* The screen now, with the text that OCR finds. */
thenar_result thenar_read_text(bool bounds, thenar_screen *screen);
/* Where the operator's vision model sees what is described. */
thenar_result thenar_locate(const char *description, thenar_element *element);
/* In the pixels of that picture, or with NULL of the caller's last one. */
thenar_result thenar_tap_point(uint32_t x, uint32_t y, const char *picture, thenar_change *change);
/* Runs a skill that the manifest names in `calls`. It takes and gives JSON. */
thenar_result thenar_call(const char *skill, const char *input, thenar_string *output);
/* Counts the task's actions that may have paid. Do not try steps again if it has risen since they began. */
thenar_result thenar_payments(uint32_t *count);
/* Adds a line to the task's log. */
void thenar_log(const char *message);

/* Apps and diagnostics. Each gives JSON, whose fields wit/ lists. For logs and bundles `app` may be NULL. */
/* `filter` is part of an id. `kind` is all, user or system. */
thenar_result thenar_list_apps(const char *filter, const char *kind, uint32_t limit, thenar_string *report);
thenar_result thenar_inspect_app(const char *app, thenar_string *report);
/* `apk` names a file in the operator's folders. */
thenar_result thenar_install_app(const char *apk, thenar_string *report);
thenar_result thenar_stop_app(const char *app, thenar_string *report);
thenar_result thenar_clear_data(const char *app, thenar_string *report);
thenar_result thenar_uninstall_app(const char *app, thenar_string *report);
/* Stops the app and opens its first page. */
thenar_result thenar_cold_launch(const char *app, thenar_string *report);
thenar_result thenar_open_link(const char *app, const char *url, thenar_string *report);
thenar_result thenar_set_permission(const char *app, const char *permission, bool granted, thenar_string *report);
/* To portrait or landscape, until the outermost task ends. */
thenar_result thenar_rotate(const char *orientation, thenar_string *report);
thenar_result thenar_capture_logs(const char *app, const char *level, uint32_t lines, thenar_string *report);
thenar_result thenar_measure(thenar_string *report);
thenar_result thenar_capture_bundle(const char *app, thenar_string *report);
/* It goes on after the task, for `seconds` at most. 0 is the longest allowed. */
thenar_result thenar_start_recording(bool video, bool audio, uint32_t seconds, thenar_string *report);
/* With NULL, the caller's latest. */
thenar_result thenar_stop_recording(const char *id, thenar_string *report);
thenar_result thenar_list_recordings(thenar_string *report);

/* These read and change the phone's own state. Each gives JSON, whose fields wit/ lists. */
/* Gives the phone's facts, and what it can and cannot do. */
thenar_result thenar_device_info(thenar_string *report);
/* Turns the display on, and dismisses a lock screen that has no credential. */
thenar_result thenar_wake(thenar_string *report);
/* Lists the notifications of `app`, or with NULL of all the skill's apps. The newest come first. */
thenar_result thenar_list_notifications(const char *app, uint32_t limit, thenar_string *report);
/* Taps the notification with this id. It needs the capability `tap` too. */
thenar_result thenar_open_notification(const char *id, thenar_string *report);
/* Reads what any app has copied. */
thenar_result thenar_read_clipboard(thenar_string *report);
/* Puts `text` on the clipboard. It needs the capability `state`. */
thenar_result thenar_set_clipboard(const char *text, thenar_string *report);
/* Changes a setting. With `restore`, it is put back when the outermost task ends. Only `language` takes `app`, which
 * is otherwise NULL. */
thenar_result thenar_set_state(const char *name, const char *value, const char *app, bool restore,
                               thenar_string *report);
/* Copies a file from the operator's folders. With `restore`, it is removed when the outermost task ends. */
thenar_result thenar_add_media(const char *file, bool restore, thenar_string *report);

#endif
