package android.view.accessibility;

import android.graphics.Rect;
import android.os.Parcelable;
import standin.Accessibility;
import standin.Device;
import standin.WindowState;

public final class AccessibilityWindowInfo implements Parcelable {
    public static final int TYPE_APPLICATION = 1;
    public static final int TYPE_INPUT_METHOD = 2;
    public static final int TYPE_ACCESSIBILITY_OVERLAY = 4;

    private final Accessibility connection;
    private final WindowState window;

    /** Android has no such constructor. */
    public AccessibilityWindowInfo(Accessibility connection, WindowState window) {
        this.connection = connection;
        this.window = window;
    }

    public int getId() {
        return window.id;
    }

    public int getType() {
        return window.type;
    }

    public int getLayer() {
        return window.layer;
    }

    public int getDisplayId() {
        Device.methodSince(30, "AccessibilityWindowInfo.getDisplayId");
        return window.display;
    }

    public boolean isFocused() {
        return window.isFocused;
    }

    public void getBoundsInScreen(Rect bounds) {
        bounds.set(window.bounds);
    }

    public AccessibilityNodeInfo getRoot() {
        return connection.root(window.id);
    }
}
