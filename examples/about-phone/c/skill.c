#include "thenar.h"

thenar_result thenar_run(const char *skill) {
    (void)skill;
    const char *row = thenar_label(thenar_input("fact"));
    thenar_elements found;
    THENAR_TRY(thenar_call("settings.navigate", "{\"path\": \"About phone\"}", NULL));
    THENAR_TRY(thenar_scroll_to(row, NULL, NULL, 20, NULL));
    THENAR_TRY(thenar_find(row, &found));
    if (found.count == 0 || found.items[0].labels.count < 2) return thenar_fail("TARGET_NOT_FOUND", "that row has no value");
    thenar_output("value", found.items[0].labels.items[1].text);
    return NULL;
}
