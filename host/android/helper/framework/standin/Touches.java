package standin;

import android.view.InputDevice;
import android.view.MotionEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONObject;

/** Follows a gesture's events, and gives the virtual phone the gesture once it has ended. */
final class Touches {
    private static final int MAX_POINTERS = 16;
    private static final int MAX_POINTER_ID = 31;
    /** From this version, the pointers of a cancel and of a new gesture are checked as well. */
    private static final int STRICT_API = 35;
    /** A finger that stays this near is held still. It is Android's 8 dp at 420 dpi. */
    private static final int TOUCH_SLOP_PX = 21;

    private final List<JSONObject> fingers = new ArrayList<>();
    private final Map<Integer, JSONObject> fingersDown = new HashMap<>();
    private MotionEvent previous;
    /** It is null until a finger of this gesture has moved beyond the slop. */
    private MotionEvent firstDrag;
    /** It is null until a gesture has ended with a lift. */
    private MotionEvent previousUp;

    void dispatch(MotionEvent event) throws InvalidInput {
        boolean isTouch = event.getSource() == InputDevice.SOURCE_TOUCHSCREEN;
        InvalidInput.unless(isTouch, "it is not from a touchscreen");
        InvalidInput.unless(event.getDownTime() <= event.getEventTime(), "it precedes its down");
        Set<Integer> ids = pointerIds(event);
        int action = event.getActionMasked();
        if (action != MotionEvent.ACTION_DOWN) {
            requireSameGesture(event);
        }
        switch (action) {
            case MotionEvent.ACTION_DOWN:
                begin(event);
                break;
            case MotionEvent.ACTION_POINTER_DOWN:
                ids.remove(actingId(event));
                requireDown(ids);
                addFinger(event, event.getActionIndex());
                break;
            case MotionEvent.ACTION_MOVE:
                requireDown(ids);
                move(event);
                break;
            case MotionEvent.ACTION_POINTER_UP:
                requireDown(ids);
                InvalidInput.unless(ids.size() > 1, "the last finger lifts with ACTION_UP");
                fingersDown.remove(actingId(event));
                break;
            case MotionEvent.ACTION_UP:
                requireDown(ids);
                InvalidInput.unless(ids.size() == 1, "other fingers are still down");
                finish(event);
                break;
            case MotionEvent.ACTION_CANCEL:
                if (Device.API >= STRICT_API) {
                    requireDown(ids);
                }
                cancel();
                break;
            default:
                throw new InvalidInput("a touch has no such action");
        }
        previous = event;
    }

    private static Set<Integer> pointerIds(MotionEvent event) throws InvalidInput {
        InvalidInput.unless(event.getPointerCount() <= MAX_POINTERS, "it has too many pointers");
        Set<Integer> ids = new HashSet<>();
        for (int index = 0; index < event.getPointerCount(); index++) {
            int id = event.getPointerId(index);
            InvalidInput.unless(id >= 0 && id <= MAX_POINTER_ID, "a pointer's id is out of range");
            InvalidInput.unless(ids.add(id), "two pointers have one id");
        }
        return ids;
    }

    private static int actingId(MotionEvent event) throws InvalidInput {
        int index = event.getActionIndex();
        InvalidInput.unless(index < event.getPointerCount(), "its action names no pointer");
        return event.getPointerId(index);
    }

    private void requireSameGesture(MotionEvent event) throws InvalidInput {
        InvalidInput.unless(!fingersDown.isEmpty(), "no finger is down");
        InvalidInput.unless(event.getDisplayId() == previous.getDisplayId(), "its display changed");
        // A cancel may come from someone who did not see the gesture begin.
        if (event.getActionMasked() != MotionEvent.ACTION_CANCEL) {
            InvalidInput.unless(
                    event.getDownTime() == previous.getDownTime(), "its down time changed");
        }
        InvalidInput.unless(event.getEventTime() >= previous.getEventTime(), "its time went back");
    }

    private void requireDown(Set<Integer> ids) throws InvalidInput {
        InvalidInput.unless(ids.equals(fingersDown.keySet()), "other pointers are down");
    }

    private void begin(MotionEvent event) throws InvalidInput {
        InvalidInput.unless(event.getPointerCount() == 1, "a gesture begins with one finger");
        if (!fingersDown.isEmpty()) {
            InvalidInput.unless(Device.API < STRICT_API, "a finger is down already");
            cancel();
        }
        fingers.clear();
        firstDrag = null;
        addFinger(event, 0);
    }

    private void addFinger(MotionEvent event, int index) {
        JSONArray point = point(event, index);
        JSONObject finger = new JSONObject().put("from", point).put("to", point);
        fingers.add(finger);
        fingersDown.put(event.getPointerId(index), finger);
    }

    /** Apps follow the moves, so a finger that lifts somewhere else has not been dragged there. */
    private void move(MotionEvent event) {
        for (int index = 0; index < event.getPointerCount(); index++) {
            JSONObject finger = fingersDown.get(event.getPointerId(index));
            JSONArray to = point(event, index);
            finger.put("to", to);
            if (firstDrag == null && distance(finger.getJSONArray("from"), to) > TOUCH_SLOP_PX) {
                firstDrag = event;
            }
        }
    }

    private static double distance(JSONArray from, JSONArray to) {
        return Math.hypot(to.getInt(0) - from.getInt(0), to.getInt(1) - from.getInt(1));
    }

    private static JSONArray point(MotionEvent event, int index) {
        return new JSONArray()
                .put(Math.round(event.getX(index)))
                .put(Math.round(event.getY(index)));
    }

    private void finish(MotionEvent up) {
        fingersDown.clear();
        JSONObject touch = new JSONObject().put("display", up.getDisplayId());
        touch.put("ms", up.getEventTime() - up.getDownTime());
        MotionEvent endOfHold = firstDrag == null ? up : firstDrag;
        touch.put("held_ms", endOfHold.getEventTime() - up.getDownTime());
        if (previousUp == null) {
            touch.put("gap_ms", JSONObject.NULL);
        } else {
            touch.put("gap_ms", up.getDownTime() - previousUp.getEventTime());
        }
        previousUp = up;
        Phone.call("touch", touch.put("fingers", new JSONArray(fingers)));
    }

    private void cancel() {
        fingersDown.clear();
        Phone.note("gesture cancelled");
    }
}
