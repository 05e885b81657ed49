package thenar.helper;

import android.os.SystemClock;
import android.view.InputDevice;
import android.view.InputEvent;
import android.view.KeyCharacterMap;
import android.view.KeyEvent;
import android.view.MotionEvent;

/** Sends touches and keys. */
final class Injector {
    /** Half a frame, so that an app has a new position for each frame that it draws. */
    private static final long MOVE_MS = 8;
    /**
     * GestureDetector takes a gap of 40 to 300 ms for a double tap. This is near the minimum,
     * because a slow phone can only lengthen it.
     */
    private static final long REPEAT_GAP_MS = 60;

    /** The host gives up after longer than this, and keys must not arrive once it has. */
    private static final long KEYS_WITHIN_MS = 60_000;

    private final Automation automation;
    private long requestedAt;
    private boolean mayHaveSent;
    private long liftedAt;

    Injector(Automation automation) {
        this.automation = automation;
    }

    void beginRequest() {
        requestedAt = SystemClock.uptimeMillis();
        mayHaveSent = false;
    }

    /** Notes input that goes to the phone by another way. */
    void noteSent() {
        mayHaveSent = true;
    }

    /** Whether any of this request's input can have arrived. */
    boolean mayHaveSent() {
        return mayHaveSent;
    }

    void touch(Gesture gesture) throws Refusal, InterruptedException {
        boolean isLifted = touchOnce(gesture);
        for (int made = 1; made < gesture.count; made++) {
            // The window may have closed, and what lay under it has not been checked.
            if (!isLifted) {
                throw new Refusal("not_injected", "Android did not take all of the input");
            }
            Thread.sleep(Math.max(0, liftedAt + REPEAT_GAP_MS - SystemClock.uptimeMillis()));
            isLifted = touchOnce(gesture);
        }
    }

    /**
     * Returns whether Android took the last finger's lift. Positions follow the clock, so a slow
     * app gets fewer moves and not a longer stroke.
     */
    private boolean touchOnce(Gesture gesture) throws Refusal, InterruptedException {
        int fingers = gesture.fingerCount();
        long down = SystemClock.uptimeMillis();
        boolean isLifted = false;
        try {
            for (int finger = 0; finger < fingers; finger++) {
                int action = finger == 0
                        ? MotionEvent.ACTION_DOWN
                        : ofFinger(MotionEvent.ACTION_POINTER_DOWN, finger);
                send(motion(gesture, down, 0, action, finger + 1), true);
            }
            long start = SystemClock.uptimeMillis();
            long elapsed = 0;
            while (elapsed < gesture.durationMs()) {
                Thread.sleep(MOVE_MS);
                elapsed = SystemClock.uptimeMillis() - start;
                send(motion(gesture, down, elapsed, MotionEvent.ACTION_MOVE, fingers), false);
            }
            for (int finger = fingers - 1; finger > 0; finger--) {
                int action = ofFinger(MotionEvent.ACTION_POINTER_UP, finger);
                send(motion(gesture, down, elapsed, action, finger + 1), true);
            }
            // This fails without harm if the touch has closed its window, as it does a popup.
            MotionEvent up = motion(gesture, down, elapsed, MotionEvent.ACTION_UP, 1);
            liftedAt = SystemClock.uptimeMillis();
            isLifted = automation.inject(up, true);
            return isLifted;
        } finally {
            // A finger that stayed down would become a long press.
            if (mayHaveSent && !isLifted) {
                cancel(gesture, down);
            }
        }
    }

    /**
     * From Android 15, no touch can be injected while a finger is down, even one that a killed
     * helper left, and a cancel is taken only if it has exactly the fingers that are down.
     */
    private void cancel(Gesture gesture, long down) {
        for (int fingers = 1; fingers <= Gesture.MAX_FINGERS; fingers++) {
            MotionEvent event = motion(gesture, down, 0, MotionEvent.ACTION_CANCEL, fingers);
            if (automation.inject(event, false)) {
                return;
            }
        }
    }

    private static int ofFinger(int action, int finger) {
        return action | finger << MotionEvent.ACTION_POINTER_INDEX_SHIFT;
    }

    private static MotionEvent motion(
            Gesture gesture, long down, long elapsed, int action, int fingers) {
        MotionEvent.PointerProperties[] properties = new MotionEvent.PointerProperties[fingers];
        MotionEvent.PointerCoords[] places = new MotionEvent.PointerCoords[fingers];
        for (int finger = 0; finger < fingers; finger++) {
            properties[finger] = new MotionEvent.PointerProperties();
            properties[finger].id = finger;
            properties[finger].toolType = MotionEvent.TOOL_TYPE_FINGER;
            // Only a cancel can have more fingers than the gesture.
            float[] position = gesture.position(finger % gesture.fingerCount(), elapsed);
            places[finger] = new MotionEvent.PointerCoords();
            places[finger].x = position[0];
            places[finger].y = position[1];
            places[finger].pressure = 1;
            places[finger].size = 1;
        }
        MotionEvent event = MotionEvent.obtain(down, SystemClock.uptimeMillis(), action, fingers,
                properties, places, 0, 0, 1, 1, 0, 0, InputDevice.SOURCE_TOUCHSCREEN, 0);
        if (gesture.display != 0) {
            event.setDisplayId(gesture.display);
        }
        return event;
    }

    private void checkNotLate() throws Refusal {
        if (SystemClock.uptimeMillis() - requestedAt > KEYS_WITHIN_MS) {
            throw new Refusal("not_injected", "the keys took too long");
        }
    }

    void press(int code) throws Refusal {
        checkNotLate();
        long down = SystemClock.uptimeMillis();
        send(key(down, KeyEvent.ACTION_DOWN, code, 0), true);
        send(key(down, KeyEvent.ACTION_UP, code, 0), true);
    }

    /** Returns the keys that type this text, or null if it is not all printable ASCII. */
    static KeyEvent[] keysFor(String text) {
        // A line break or a tab would be a key that submits the form or leaves the field.
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter > '~') {
                return null;
            }
        }
        return KeyCharacterMap.load(KeyCharacterMap.VIRTUAL_KEYBOARD).getEvents(text.toCharArray());
    }

    /** Each key is made anew, because Android drops one whose time is long past. */
    void type(KeyEvent[] keys) throws Refusal {
        for (KeyEvent each : keys) {
            if (each.getAction() == KeyEvent.ACTION_DOWN) {
                checkNotLate();
            }
            long now = SystemClock.uptimeMillis();
            send(key(now, each.getAction(), each.getKeyCode(), each.getMetaState()), true);
        }
    }

    private static KeyEvent key(long down, int action, int code, int modifiers) {
        return new KeyEvent(down, SystemClock.uptimeMillis(), action, code, 0, modifiers,
                KeyCharacterMap.VIRTUAL_KEYBOARD, 0, 0, InputDevice.SOURCE_KEYBOARD);
    }

    private void send(InputEvent event, boolean untilHandled) throws Refusal {
        boolean hadSent = mayHaveSent;
        mayHaveSent = true;
        try {
            if (!automation.inject(event, untilHandled)) {
                throw new Refusal("not_injected", "Android did not take all of the input");
            }
        } catch (SecurityException denied) {
            mayHaveSent = hadSent;
            throw new Refusal("injection_denied", "the shell may not inject input");
        }
    }
}
