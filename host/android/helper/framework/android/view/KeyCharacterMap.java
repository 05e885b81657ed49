package android.view;

import android.os.Parcelable;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.List;
import standin.Keyboard;

public class KeyCharacterMap implements Parcelable {
    public static final int VIRTUAL_KEYBOARD = -1;

    private KeyCharacterMap() {}

    public static KeyCharacterMap load(int deviceId) {
        return new KeyCharacterMap();
    }

    /** Returns null if any of the characters is on no key. */
    public KeyEvent[] getEvents(char[] characters) {
        List<KeyEvent> events = new ArrayList<>();
        for (char character : characters) {
            int code = Keyboard.keyOf(character);
            if (code == KeyEvent.KEYCODE_UNKNOWN) {
                return null;
            }
            boolean needsShift = Keyboard.characterOf(code, false) != character;
            int modifiers = needsShift ? KeyEvent.META_SHIFT_ON | KeyEvent.META_SHIFT_LEFT_ON : 0;
            if (needsShift) {
                events.add(event(KeyEvent.ACTION_DOWN, KeyEvent.KEYCODE_SHIFT_LEFT, modifiers));
            }
            events.add(event(KeyEvent.ACTION_DOWN, code, modifiers));
            events.add(event(KeyEvent.ACTION_UP, code, modifiers));
            if (needsShift) {
                events.add(event(KeyEvent.ACTION_UP, KeyEvent.KEYCODE_SHIFT_LEFT, 0));
            }
        }
        return events.toArray(new KeyEvent[0]);
    }

    /** All of them have the time at which they were made, so those of a long text go stale. */
    private static KeyEvent event(int action, int code, int modifiers) {
        long now = SystemClock.uptimeMillis();
        return new KeyEvent(now, now, action, code, 0, modifiers, VIRTUAL_KEYBOARD, 0, 0,
                InputDevice.SOURCE_KEYBOARD);
    }
}
