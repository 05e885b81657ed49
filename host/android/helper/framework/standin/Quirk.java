package standin;

import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/** A way in which some phones differ from AOSP. -Dandroid.quirks lists them as `no-dump,root`. */
public enum Quirk {
    /** Stack traces are printed to the standard output, before main runs and afterwards. */
    MIUI,
    /** From API 31, a screenshot needs the activity thread's configuration controller. */
    SAMSUNG,
    /** The process starts as root, as it does after "adb root". */
    ROOT,
    /** The user in front is not the phone's first. */
    SECOND_USER,
    /** There is no clipboard service. */
    NO_CLIPBOARD,
    /** No activity thread can be made, and so no context. */
    NO_CONTEXT,
    /** The window service writes a refusal in place of its dump. */
    NO_DUMP,
    /** A screenshot is null. */
    NO_SCREENSHOT,
    /** No window is ever listed, and only the active window's root can be had. */
    NO_WINDOW_LIST,
    /** Every parent claims one more child, which is null. */
    VANISHING_NODES,
    /** Asking for a child blocks for 5 s, and gives null. */
    HUNG_APP,
    /** Each injected event takes 50 ms. */
    SLOW_INPUT;

    /** An unknown name throws, so that a misspelt quirk cannot make a test pass. */
    static Set<Quirk> parse(String names) {
        Set<Quirk> quirks = new HashSet<>();
        for (String name : names.split(",")) {
            if (!name.isEmpty()) {
                quirks.add(valueOf(name.replace('-', '_').toUpperCase(Locale.ROOT)));
            }
        }
        return quirks;
    }
}
