package android.view.accessibility;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.graphics.Rect;
import android.os.Bundle;
import android.os.Parcelable;
import android.os.SystemClock;
import java.util.Objects;
import org.json.JSONArray;
import standin.Accessibility;
import standin.Device;
import standin.Phone;
import standin.Quirk;
import standin.ViewState;

public class AccessibilityNodeInfo implements Parcelable {
    public static final int ACTION_SET_TEXT = 0x200000;
    public static final String ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE =
            "ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE";
    private static final long APP_TIMEOUT_MS = 5_000;

    public static final class RangeInfo {
        private final JSONArray numbers;

        private RangeInfo(JSONArray numbers) {
            this.numbers = numbers;
        }

        public float getMin() {
            return numbers.getFloat(0);
        }

        public float getMax() {
            return numbers.getFloat(1);
        }

        public float getCurrent() {
            return numbers.getFloat(2);
        }
    }

    private final Accessibility connection;
    private ViewState view;

    /** Android has no such constructor. */
    public AccessibilityNodeInfo(Accessibility connection, ViewState view) {
        this.connection = connection;
        this.view = view;
    }

    public int getChildCount() {
        int count = view.children.size();
        return count > 0 && Device.has(Quirk.VANISHING_NODES) ? count + 1 : count;
    }

    public AccessibilityNodeInfo getChild(int index) {
        if (Device.has(Quirk.HUNG_APP)) {
            SystemClock.sleep(APP_TIMEOUT_MS);
            return null;
        }
        if (index == view.children.size() && index < getChildCount()) {
            return null;
        }
        return new AccessibilityNodeInfo(connection, view.children.get(index));
    }

    public boolean refresh() {
        ViewState current = connection.current(view);
        if (current == null) {
            return false;
        }
        view = current;
        return true;
    }

    /** This node keeps its old text until it is refreshed. */
    public boolean performAction(int action, Bundle arguments) {
        ViewState current = connection.current(view);
        if (action != ACTION_SET_TEXT || current == null) {
            return false;
        }
        if (!current.is("editable") || !current.is("focused") || current.is("disabled")) {
            return false;
        }
        CharSequence text = arguments == null
                ? null
                : arguments.getCharSequence(ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE);
        return Phone.callWithText("set_text", Objects.toString(text, "")).getBoolean("done");
    }

    public int getWindowId() {
        return view.window.id;
    }

    public int getDrawingOrder() {
        return view.drawingOrder();
    }

    public void getBoundsInScreen(Rect bounds) {
        bounds.set(view.bounds);
    }

    public RangeInfo getRangeInfo() {
        return view.range() == null ? null : new RangeInfo(view.range());
    }

    public CharSequence getClassName() {
        return view.text("class");
    }

    public CharSequence getPackageName() {
        return view.text("package");
    }

    public String getViewIdResourceName() {
        boolean isWanted =
                (connection.flags() & AccessibilityServiceInfo.FLAG_REPORT_VIEW_IDS) != 0;
        return isWanted ? view.text("id") : null;
    }

    /** An empty field gives its hint as its text. */
    public CharSequence getText() {
        return styled(showsHint() ? "hint" : "text");
    }

    public CharSequence getContentDescription() {
        return styled("description");
    }

    public CharSequence getHintText() {
        Device.methodSince(26, "AccessibilityNodeInfo.getHintText");
        return styled("hint");
    }

    public CharSequence getStateDescription() {
        Device.methodSince(30, "AccessibilityNodeInfo.getStateDescription");
        return styled("state");
    }

    /** Apps' texts often come with styles, and then they are not strings and equal none. */
    private CharSequence styled(String name) {
        String text = view.text(name);
        return text == null ? null : new StringBuilder(text);
    }

    public boolean isShowingHintText() {
        Device.methodSince(26, "AccessibilityNodeInfo.isShowingHintText");
        return showsHint();
    }

    private boolean showsHint() {
        return view.text("text") == null && view.text("hint") != null;
    }

    public boolean isVisibleToUser() {
        return connection.isVisible(view);
    }

    public boolean isEnabled() {
        return !view.is("disabled");
    }

    public boolean isClickable() {
        return view.is("clickable");
    }

    public boolean isLongClickable() {
        return view.is("long_clickable");
    }

    public boolean isCheckable() {
        return view.is("checkable");
    }

    public boolean isChecked() {
        return view.is("checked");
    }

    public boolean isScrollable() {
        return view.is("scrollable");
    }

    public boolean isFocusable() {
        return view.is("focusable");
    }

    public boolean isFocused() {
        return view.is("focused");
    }

    public boolean isSelected() {
        return view.is("selected");
    }

    public boolean isEditable() {
        return view.is("editable");
    }

    public boolean isPassword() {
        return view.is("password");
    }
}
