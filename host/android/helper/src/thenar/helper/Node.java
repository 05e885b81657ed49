package thenar.helper;

import android.graphics.Rect;
import android.os.Build;
import android.view.accessibility.AccessibilityNodeInfo;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** One view, as it was when it was read. */
final class Node {
    final AccessibilityNodeInfo source;
    /** It is null for a window's root. */
    final Node parent;
    final int depth;
    final String className;
    final String id;
    final String text;
    final String description;
    final String hint;
    final String state;
    final Rect bounds = new Rect();
    final List<String> flags = new ArrayList<>();

    Node(AccessibilityNodeInfo source, Node parent) {
        this.source = source;
        this.parent = parent;
        depth = parent == null ? 0 : parent.depth + 1;
        className = string(source.getClassName());
        id = string(source.getViewIdResourceName());
        description = string(source.getContentDescription());
        hint = Build.VERSION.SDK_INT >= 26 ? string(source.getHintText()) : "";
        state = Build.VERSION.SDK_INT >= 30 ? string(source.getStateDescription()) : "";
        // An empty field gives its hint as its text.
        boolean showsHint = Build.VERSION.SDK_INT >= 26 && source.isShowingHintText();
        text = showsHint ? "" : string(source.getText());
        source.getBoundsInScreen(bounds);
        flag("clickable", source.isClickable());
        flag("long_clickable", source.isLongClickable());
        flag("checkable", source.isCheckable());
        flag("checked", source.isChecked());
        flag("scrollable", source.isScrollable());
        flag("focusable", source.isFocusable());
        flag("focused", source.isFocused());
        flag("selected", source.isSelected());
        flag("editable", source.isEditable());
        flag("password", source.isPassword());
        flag("disabled", !source.isEnabled());
    }

    static String string(CharSequence text) {
        return text == null ? "" : text.toString();
    }

    static JSONArray sides(Rect area) {
        return new JSONArray().put(area.left).put(area.top).put(area.right).put(area.bottom);
    }

    private void flag(String name, boolean isSet) {
        if (isSet) {
            flags.add(name);
        }
    }

    boolean has(String flag) {
        return flags.contains(flag);
    }

    boolean takesTouch() {
        return has("clickable") || has("long_clickable") || has("checkable") || has("editable");
    }

    /** All that it says. A password counts by its length, as its last letter turns into a dot. */
    String words() {
        String shown = has("password") && !text.isEmpty() ? "*" + text.length() : text;
        return (shown + "\n" + description + "\n" + hint).trim();
    }

    JSONObject toJson() throws JSONException {
        JSONObject json = new JSONObject().put("depth", depth).put("bounds", sides(bounds));
        json.put("order", source.getDrawingOrder());
        putText(json, "class", className);
        putText(json, "package", string(source.getPackageName()));
        putText(json, "id", id);
        putText(json, "text", text);
        putText(json, "description", description);
        putText(json, "hint", hint);
        putText(json, "state", state);
        for (String flag : flags) {
            json.put(flag, true);
        }
        AccessibilityNodeInfo.RangeInfo range = source.getRangeInfo();
        // JSON has no infinity, which is how a range without an end is given.
        if (range != null && Float.isFinite(range.getMin() + range.getMax() + range.getCurrent())) {
            JSONArray numbers = new JSONArray().put((double) range.getMin());
            numbers.put((double) range.getMax()).put((double) range.getCurrent());
            json.put("range", numbers);
        }
        return json;
    }

    private static void putText(JSONObject json, String key, String text) throws JSONException {
        if (!text.isEmpty()) {
            json.put(key, text);
        }
    }
}
