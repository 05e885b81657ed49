package standin;

import android.view.KeyEvent;
import java.util.Map;
import java.util.TreeMap;

/** The characters on the keys of Android's virtual keyboard. */
public final class Keyboard {
    /** What a key types alone, followed by what it types with Shift. */
    private static final Map<Integer, String> KEYS = new TreeMap<>();
    private static final int KEYCODE_0 = 7;
    private static final int KEYCODE_A = 29;

    static {
        for (int digit = 0; digit < 10; digit++) {
            KEYS.put(KEYCODE_0 + digit, "" + digit + ")!@#$%^&*(".charAt(digit));
        }
        for (char letter = 'a'; letter <= 'z'; letter++) {
            KEYS.put(KEYCODE_A + letter - 'a', "" + letter + Character.toUpperCase(letter));
        }
        KEYS.put(17, "**");
        KEYS.put(18, "##");
        KEYS.put(55, ",<");
        KEYS.put(56, ".>");
        KEYS.put(KeyEvent.KEYCODE_TAB, "\t\t");
        KEYS.put(62, "  ");
        KEYS.put(KeyEvent.KEYCODE_ENTER, "\n\n");
        KEYS.put(68, "`~");
        KEYS.put(69, "-_");
        KEYS.put(70, "=+");
        KEYS.put(71, "[{");
        KEYS.put(72, "]}");
        KEYS.put(73, "\\|");
        KEYS.put(74, ";:");
        KEYS.put(75, "'\"");
        KEYS.put(76, "/?");
        KEYS.put(77, "@@");
        KEYS.put(81, "++");
    }

    private Keyboard() {}

    /** Returns KEYCODE_UNKNOWN for a character that is on no key. */
    public static int keyOf(char character) {
        for (Map.Entry<Integer, String> key : KEYS.entrySet()) {
            if (key.getValue().indexOf(character) >= 0) {
                return key.getKey();
            }
        }
        return KeyEvent.KEYCODE_UNKNOWN;
    }

    /** Returns 0 for a key that has no character. */
    public static char characterOf(int code, boolean withShift) {
        String characters = KEYS.get(code);
        return characters == null ? 0 : characters.charAt(withShift ? 1 : 0);
    }
}
