#include <string.h>

#include "thenar.h"

thenar_result thenar_run(const char *skill) {
    if (strcmp(skill, "local.my_skill") != 0) return thenar_no_such_skill(skill);
    const char *page = thenar_label(thenar_input("page"));
    thenar_change change;
    THENAR_TRY(thenar_open_app("com.android.settings", true, NULL));
    THENAR_TRY(thenar_scroll_to(page, NULL, NULL, 20, NULL));
    THENAR_TRY(thenar_tap(page, &change));
    thenar_output("title", change.screen.title.text);
    return NULL;
}
