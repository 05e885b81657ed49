package thenar.helper;

import android.os.Bundle;
import android.os.SystemClock;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityNodeInfo.AccessibilityAction;
import android.view.accessibility.AccessibilityNodeInfo.RangeInfo;
import java.util.Collections;
import org.json.JSONException;
import org.json.JSONObject;

/** Sets the slider at a point to a percentage of its range. */
final class RangeInput {
    private final int display;
    private final int x;
    private final int y;
    private final double percent;

    RangeInput(JSONObject request) throws JSONException, Refusal {
        display = request.getInt("display");
        x = request.getInt("x");
        y = request.getInt("y");
        percent = request.getDouble("percent");
        if (Double.isNaN(percent) || percent < 0 || percent > 100) {
            throw new Refusal("bad_request", "a percentage is from 0 to 100");
        }
    }

    Target.Finder target() {
        return Target.points(display, Collections.singletonList(new int[] {x, y}));
    }

    void send(Screen screen, Injector injector) throws Refusal {
        Node slider = sliderOn(screen);
        if (slider == null) {
            throw new Refusal("unavailable", "no view there has a range");
        }
        RangeInfo range = slider.source.getRangeInfo();
        float value = valueIn(range);
        Bundle arguments = new Bundle();
        arguments.putFloat(AccessibilityNodeInfo.ACTION_ARGUMENT_PROGRESS_VALUE, value);
        int action = AccessibilityAction.ACTION_SET_PROGRESS.getId();
        long asked = SystemClock.uptimeMillis();
        if (slider.source.performAction(action, arguments)) {
            injector.noteSent();
            return;
        }
        // A SeekBar answers false when it has the value already.
        if (range.getCurrent() == value) {
            return;
        }
        // An app that was too slow to answer may still take the value.
        if (SystemClock.uptimeMillis() - asked > ScreenReader.HUNG_MS) {
            injector.noteSent();
            throw new Refusal("unavailable", "the app did not answer in time");
        }
        throw new Refusal("unavailable", "the view does not let its value be set");
    }

    /** Only the topmost window at the point counts, since a finger would reach no other. */
    private Node sliderOn(Screen screen) {
        for (Window window : screen.windows) {
            if (window.display == display && window.bounds.contains(x, y)) {
                return sliderIn(window);
            }
        }
        return null;
    }

    private Node sliderIn(Window window) {
        Node smallest = null;
        for (Node node : window.nodes) {
            if (node.bounds.contains(x, y) && node.source.getRangeInfo() != null) {
                smallest = Target.smaller(smallest, node);
            }
        }
        return smallest;
    }

    private float valueIn(RangeInfo range) throws Refusal {
        double length = (double) range.getMax() - range.getMin();
        if (!Double.isFinite(length) || length <= 0) {
            throw new Refusal("unavailable", "the view's range is empty or has no end");
        }
        double value = range.getMin() + length * percent / 100;
        // A SeekBar would cut the fraction off.
        if (range.getType() == RangeInfo.RANGE_TYPE_INT) {
            return Math.round(value);
        }
        return (float) value;
    }
}
