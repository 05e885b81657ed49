package standin;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.json.JSONArray;

/** What the virtual phone showed at one moment. */
final class Snapshot {
    /** The topmost comes first. */
    final List<WindowState> windows = new ArrayList<>();

    Snapshot() {
        JSONArray list = Phone.call("windows").getJSONArray("windows");
        for (int index = 0; index < list.length(); index++) {
            windows.add(new WindowState(list.getJSONObject(index), new ArrayList<>(windows)));
        }
    }

    /** Returns null if the window has gone or has no views. */
    ViewState root(int windowId) {
        for (WindowState window : windows) {
            if (window.id == windowId) {
                return window.root;
            }
        }
        return null;
    }

    ViewState activeRoot() {
        for (WindowState window : windows) {
            if (window.isFocused) {
                return window.root;
            }
        }
        return null;
    }

    /** The phone's views have no ids, so a view is the same if its place and its class are. */
    ViewState find(ViewState earlier) {
        ViewState view = root(earlier.window.id);
        for (int index : earlier.path()) {
            if (view == null || index >= view.children.size()) {
                return null;
            }
            view = view.children.get(index);
        }
        if (view == null || !Objects.equals(view.text("class"), earlier.text("class"))) {
            return null;
        }
        return view;
    }
}
