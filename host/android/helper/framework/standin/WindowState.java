package standin;

import android.graphics.Rect;
import android.view.accessibility.AccessibilityWindowInfo;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;

/** One window of a snapshot. */
public final class WindowState {
    public final int id;
    public final int type;
    public final int layer;
    public final int display;
    public final boolean isFocused;
    public final Rect bounds;
    final ViewState root;
    private final List<WindowState> higherWindows;

    WindowState(JSONObject json, List<WindowState> higherWindows) {
        this.higherWindows = higherWindows;
        id = json.getInt("id");
        type = json.getInt("type");
        layer = json.getInt("layer");
        display = json.getInt("display");
        isFocused = json.optBoolean("focused");
        bounds = boundsOf(json);
        root = buildTree(json.getJSONArray("nodes"));
    }

    static Rect boundsOf(JSONObject json) {
        JSONArray sides = json.getJSONArray("bounds");
        return new Rect(sides.getInt(0), sides.getInt(1), sides.getInt(2), sides.getInt(3));
    }

    private ViewState buildTree(JSONArray nodes) {
        Deque<ViewState> ancestors = new ArrayDeque<>();
        for (int index = 0; index < nodes.length(); index++) {
            JSONObject node = nodes.getJSONObject(index);
            int depth = node.getInt("depth");
            if (depth > ancestors.size() || depth == 0 && index > 0) {
                throw new IllegalArgumentException("The nodes of window " + id + " are no tree");
            }
            while (ancestors.size() > depth) {
                ancestors.pop();
            }
            ancestors.push(new ViewState(node, this, ancestors.peek()));
        }
        return ancestors.peekLast();
    }

    /** Nothing counts as covering the keyboard, and an accessibility overlay covers nothing. */
    boolean isCoveredAt(Rect area) {
        if (type == AccessibilityWindowInfo.TYPE_INPUT_METHOD) {
            return false;
        }
        for (WindowState higher : higherWindows) {
            boolean isOverlay = higher.type == AccessibilityWindowInfo.TYPE_ACCESSIBILITY_OVERLAY;
            if (!isOverlay && higher.display == display && higher.bounds.contains(area)) {
                return true;
            }
        }
        return false;
    }
}
