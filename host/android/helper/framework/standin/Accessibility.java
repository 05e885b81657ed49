package standin;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.os.SystemClock;
import android.util.SparseArray;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityWindowInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Android's side of an accessibility connection, with the cache that the client keeps. */
public final class Accessibility {
    /** The window manager reports its windows a while after it is asked to track them. */
    private static final long WINDOW_DELAY_MS = 100;
    private static final long NEVER = Long.MAX_VALUE;

    private int flags = AccessibilityServiceInfo.FLAG_INCLUDE_NOT_IMPORTANT_VIEWS
            | AccessibilityServiceInfo.FLAG_REPORT_VIEW_IDS;
    private long tracksWindowsFrom = NEVER;
    private Snapshot cache;

    public synchronized int flags() {
        return flags;
    }

    public synchronized void setFlags(int newFlags) {
        flags = newFlags;
        if ((flags & AccessibilityServiceInfo.FLAG_RETRIEVE_INTERACTIVE_WINDOWS) == 0) {
            tracksWindowsFrom = NEVER;
        } else if (tracksWindowsFrom == NEVER) {
            tracksWindowsFrom = SystemClock.uptimeMillis() + WINDOW_DELAY_MS;
        }
    }

    public synchronized void clearCache() {
        cache = null;
    }

    /** Events should evict what they make stale, but often do not, so here they never do. */
    private synchronized Snapshot cached() {
        if (cache == null) {
            Device.printVendorNoise();
            cache = new Snapshot();
        }
        return cache;
    }

    private synchronized boolean tracksWindows() {
        return SystemClock.uptimeMillis() >= tracksWindowsFrom && !Device.has(Quirk.NO_WINDOW_LIST);
    }

    /** Returns the windows of one display, with the topmost first. */
    public List<AccessibilityWindowInfo> windows(int display) {
        List<AccessibilityWindowInfo> windows = new ArrayList<>();
        for (WindowState window : listedWindows()) {
            if (window.display == display) {
                windows.add(new AccessibilityWindowInfo(this, window));
            }
        }
        return windows;
    }

    public SparseArray<List<AccessibilityWindowInfo>> windowsByDisplay() {
        SparseArray<List<AccessibilityWindowInfo>> displays = new SparseArray<>();
        for (WindowState window : listedWindows()) {
            displays.put(window.display, windows(window.display));
        }
        return displays;
    }

    private List<WindowState> listedWindows() {
        return tracksWindows() ? cached().windows : Collections.emptyList();
    }

    public AccessibilityNodeInfo root(int windowId) {
        return node(cached().root(windowId));
    }

    public AccessibilityNodeInfo activeRoot() {
        return node(cached().activeRoot());
    }

    private AccessibilityNodeInfo node(ViewState view) {
        return view == null ? null : new AccessibilityNodeInfo(this, view);
    }

    /** Asks the app and not the cache. It returns null if the view has gone. */
    public ViewState current(ViewState view) {
        return new Snapshot().find(view);
    }

    /** Android knows what covers a view only while it tracks windows. */
    public boolean isVisible(ViewState view) {
        boolean isCovered = tracksWindows() && view.window.isCoveredAt(view.bounds);
        return !view.is("hidden") && !isCovered;
    }
}
