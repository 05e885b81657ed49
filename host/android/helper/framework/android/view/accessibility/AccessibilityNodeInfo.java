package android.view.accessibility;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.graphics.Rect;
import android.os.Bundle;
import android.os.Parcelable;
import android.os.SystemClock;
import android.view.KeyEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.json.JSONArray;
import org.json.JSONObject;
import standin.Accessibility;
import standin.Device;
import standin.Phone;
import standin.Quirk;
import standin.ViewState;

public class AccessibilityNodeInfo implements Parcelable {
    public static final int ACTION_SET_TEXT = 0x200000;
    public static final String ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE =
            "ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE";
    public static final String ACTION_ARGUMENT_PROGRESS_VALUE =
            "android.view.accessibility.action.ARGUMENT_PROGRESS_VALUE";
    private static final long APP_TIMEOUT_MS = 5_000;

    /** The ids are not Android's. The helper asks for them, so none is compiled into it. */
    public static final class AccessibilityAction {
        public static final AccessibilityAction ACTION_SET_PROGRESS = new AccessibilityAction(-1);
        /** Before API 30 Android has no such field, so using it has to fail here too. */
        public static final AccessibilityAction ACTION_IME_ENTER =
                Device.API >= 30 ? new AccessibilityAction(-2) : null;

        private final int id;

        private AccessibilityAction(int id) {
            this.id = id;
        }

        public int getId() {
            return id;
        }
    }

    public static final class RangeInfo {
        public static final int RANGE_TYPE_INT = 0;
        public static final int RANGE_TYPE_FLOAT = 1;

        private final JSONArray numbers;

        private RangeInfo(JSONArray numbers) {
            this.numbers = numbers;
        }

        /** The virtual phone gives no type, so a range of whole numbers is an integer range. */
        public int getType() {
            boolean isWhole = getMin() % 1 == 0 && getMax() % 1 == 0 && getCurrent() % 1 == 0;
            return isWhole ? RANGE_TYPE_INT : RANGE_TYPE_FLOAT;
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

    /** It lists only the action that the helper looks for. */
    public List<AccessibilityAction> getActionList() {
        List<AccessibilityAction> actions = new ArrayList<>();
        if (Device.API >= 30 && isBeingEdited(view)) {
            actions.add(AccessibilityAction.ACTION_IME_ENTER);
        }
        return actions;
    }

    private static boolean isBeingEdited(ViewState field) {
        return field.is("editable") && field.is("focused") && !field.is("disabled");
    }

    /** This node keeps its old text and value until it is refreshed. */
    public boolean performAction(int action, Bundle arguments) {
        ViewState current = connection.current(view);
        if (current == null) {
            return false;
        }
        if (action == AccessibilityAction.ACTION_SET_PROGRESS.getId()) {
            return setProgress(current, arguments);
        }
        if (Device.API >= 30 && action == AccessibilityAction.ACTION_IME_ENTER.getId()) {
            return sendEditorAction(current);
        }
        return action == ACTION_SET_TEXT && setText(current, arguments);
    }

    /** As TextView does, it answers true even if it is not being edited and does nothing. */
    private static boolean sendEditorAction(ViewState current) {
        if (isBeingEdited(current)) {
            Phone.call("key", new JSONObject().put("code", KeyEvent.KEYCODE_ENTER));
            Phone.note("editor action");
        }
        return true;
    }

    /** As AbsSeekBar does, it answers false if nothing changes. A ProgressBar takes no value. */
    private static boolean setProgress(ViewState current, Bundle arguments) {
        boolean isProgressBar = Objects.toString(current.text("class")).endsWith("ProgressBar");
        if (current.range() == null || isProgressBar || current.is("disabled")) {
            return false;
        }
        if (arguments == null || !arguments.containsKey(ACTION_ARGUMENT_PROGRESS_VALUE)) {
            return false;
        }
        RangeInfo range = new RangeInfo(current.range());
        float value = arguments.getFloat(ACTION_ARGUMENT_PROGRESS_VALUE);
        if (range.getType() == RangeInfo.RANGE_TYPE_INT) {
            value = (int) value;
        }
        value = Math.max(range.getMin(), Math.min(value, range.getMax()));
        if (value == range.getCurrent()) {
            return false;
        }
        JSONObject call = new JSONObject().put("value", value);
        call.put("x", (current.bounds.left + current.bounds.right) / 2);
        call.put("y", (current.bounds.top + current.bounds.bottom) / 2);
        Phone.call("set_progress", call);
        return true;
    }

    private static boolean setText(ViewState current, Bundle arguments) {
        if (!isBeingEdited(current)) {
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
