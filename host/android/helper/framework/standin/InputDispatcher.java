package standin;

import android.os.SystemClock;
import android.view.InputDevice;
import android.view.InputEvent;
import android.view.KeyEvent;
import android.view.MotionEvent;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.json.JSONObject;

/** Takes injected events. Why it refused one is noted, as Android would log it. */
public final class InputDispatcher {
    /** Android drops an event that is older than this. */
    private static final long STALE_MS = 10_000;
    private static final long SLOW_MS = 50;

    private final Touches touches = new Touches();
    private final Set<Integer> keysDown = new HashSet<>();

    public synchronized boolean inject(InputEvent event, boolean waitsForAnimations) {
        boolean begins = hasAction(event, KeyEvent.ACTION_DOWN, MotionEvent.ACTION_DOWN);
        boolean ends = hasAction(event, KeyEvent.ACTION_UP, MotionEvent.ACTION_UP);
        if (begins && waitsForAnimations) {
            WindowService.awaitAnimations();
        }
        if (Device.has(Quirk.SLOW_INPUT)) {
            SystemClock.sleep(SLOW_MS);
        }
        try {
            if (begins) {
                applyFaults();
            }
            dispatch(event);
        } catch (InvalidInput invalid) {
            Phone.note("input refused: " + invalid.getMessage());
            return false;
        }
        if (ends && waitsForAnimations) {
            WindowService.awaitAnimations();
        }
        return true;
    }

    private static boolean hasAction(InputEvent event, int keyAction, int motionAction) {
        if (event instanceof KeyEvent) {
            return ((KeyEvent) event).getAction() == keyAction;
        }
        return ((MotionEvent) event).getActionMasked() == motionAction;
    }

    private static void applyFaults() throws InvalidInput {
        List<Object> faults = Phone.call("faults").getJSONArray("faults").toList();
        if (faults.contains("no-injection")) {
            throw new SecurityException("Injecting input needs the INJECT_EVENTS permission");
        }
        InvalidInput.unless(!faults.contains("false-input"), "the phone takes none");
    }

    private void dispatch(InputEvent event) throws InvalidInput {
        long age = SystemClock.uptimeMillis() - event.getEventTime();
        InvalidInput.unless(age >= 0 && age < STALE_MS, "its time is not a recent uptime");
        if (event instanceof KeyEvent) {
            dispatchKey((KeyEvent) event);
        } else {
            touches.dispatch((MotionEvent) event);
        }
    }

    private void dispatchKey(KeyEvent key) throws InvalidInput {
        InvalidInput.unless(key.getSource() == InputDevice.SOURCE_KEYBOARD, "it has no keyboard");
        InvalidInput.unless(key.getDownTime() <= key.getEventTime(), "it precedes its down time");
        int code = key.getKeyCode();
        if (key.getAction() == KeyEvent.ACTION_DOWN) {
            keysDown.add(code);
            return;
        }
        InvalidInput.unless(key.getAction() == KeyEvent.ACTION_UP, "a key has no such action");
        InvalidInput.unless(keysDown.remove(code), "the key is not down");

        // Apps go by the event's own modifiers, and not by which keys are down.
        boolean withShift = (key.getMetaState() & KeyEvent.META_SHIFT_ON) != 0;
        char character = Keyboard.characterOf(code, withShift);
        if (character >= ' ') {
            Phone.callWithText("letter", String.valueOf(character));
        } else if (code != KeyEvent.KEYCODE_SHIFT_LEFT && code != KeyEvent.KEYCODE_SHIFT_RIGHT) {
            Phone.call("key", new JSONObject().put("code", code));
        }
    }
}
