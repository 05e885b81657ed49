package thenar.helper;

import android.graphics.Rect;
import android.os.Build;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityWindowInfo;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** One window, as it was when it was read. */
final class Window {
    final int id;
    final int type;
    final int layer;
    final int display;
    final boolean focused;
    /** The part of the display where it takes touches. */
    final Rect bounds = new Rect();
    /** Parents come before their children. It is empty if the window's app did not answer. */
    final List<Node> nodes = new ArrayList<>();

    Window(AccessibilityWindowInfo source) {
        id = source.getId();
        type = source.getType();
        layer = source.getLayer();
        display = Build.VERSION.SDK_INT >= 30 ? source.getDisplayId() : 0;
        focused = source.isFocused();
        source.getBoundsInScreen(bounds);
    }

    /** Stands for the active window while Android lists none. */
    Window(AccessibilityNodeInfo root) {
        id = root.getWindowId();
        type = AccessibilityWindowInfo.TYPE_APPLICATION;
        layer = 0;
        display = 0;
        focused = true;
        root.getBoundsInScreen(bounds);
    }

    boolean isKeyboard() {
        return type == AccessibilityWindowInfo.TYPE_INPUT_METHOD;
    }

    /** Whether it is what a person is using, unlike a bar, whose icons change by themselves. */
    boolean isContent() {
        return focused || type == AccessibilityWindowInfo.TYPE_APPLICATION;
    }

    /** Returns this node and the nodes inside it. */
    List<Node> subtree(Node top) {
        int start = nodes.indexOf(top);
        int end = start + 1;
        while (end < nodes.size() && nodes.get(end).depth > top.depth) {
            end++;
        }
        return nodes.subList(start, end);
    }

    JSONObject toJson() throws JSONException {
        JSONArray list = new JSONArray();
        for (Node node : nodes) {
            list.put(node.toJson());
        }
        JSONObject json = new JSONObject().put("id", id).put("type", type).put("layer", layer);
        json.put("display", display).put("focused", focused).put("bounds", Node.sides(bounds));
        return json.put("nodes", list);
    }
}
