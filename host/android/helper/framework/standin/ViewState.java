package standin;

import android.graphics.Rect;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;

/** One view of a snapshot. Its fields have the names that the helper's protocol gives them. */
public final class ViewState {
    public final WindowState window;
    public final Rect bounds;
    public final List<ViewState> children = new ArrayList<>();
    private final JSONObject json;
    private final ViewState parent;
    private final int indexInParent;

    ViewState(JSONObject json, WindowState window, ViewState parent) {
        this.json = json;
        this.window = window;
        this.parent = parent;
        bounds = WindowState.boundsOf(json);
        indexInParent = parent == null ? 0 : parent.children.size();
        if (parent != null) {
            parent.children.add(this);
        }
    }

    /** Returns null for a text that is left out, as Android does. */
    public String text(String name) {
        return json.optString(name, null);
    }

    public boolean is(String flag) {
        return json.optBoolean(flag);
    }

    public int drawingOrder() {
        return json.optInt("order");
    }

    public JSONArray range() {
        return json.optJSONArray("range");
    }

    /** Returns which child to take at each step from the window's root to this view. */
    Deque<Integer> path() {
        Deque<Integer> path = new ArrayDeque<>();
        for (ViewState view = this; view.parent != null; view = view.parent) {
            path.push(view.indexInParent);
        }
        return path;
    }
}
