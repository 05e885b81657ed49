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
    union { thenar_failure failure; thenar_collection largest; } value;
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
IMPORT("text", "type-secret") void host_type_secret(STRING, STRING, reply *);
IMPORT("keys", "press-key") void host_press_key(STRING, reply *);
IMPORT("launch", "open-app") void host_open_app(STRING, int, reply *);
IMPORT("launch", "open-settings") void host_open_settings(STRING, reply *);
IMPORT("verify", "finish-verify") void host_finish_verify(const thenar_string *, size_t, reply *);
IMPORT("screenshot", "capture") void host_capture(int, uint32_t, int, reply *);
IMPORT("call", "call-skill") void host_call(STRING, STRING, reply *);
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

void thenar_log(const char *message) {
    host_log(TEXT("info"), TEXT(message));
}
