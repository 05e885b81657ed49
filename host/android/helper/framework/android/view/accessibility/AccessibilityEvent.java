package android.view.accessibility;

import android.os.Parcelable;

public final class AccessibilityEvent extends AccessibilityRecord implements Parcelable {
    public static final int TYPE_VIEW_TEXT_CHANGED = 0x0010;
    public static final int TYPE_NOTIFICATION_STATE_CHANGED = 0x0040;
    public static final int TYPE_WINDOW_CONTENT_CHANGED = 0x0800;

    private final int type;
    private CharSequence packageName;

    /** Android has this from API 30. The stand-in makes its events with it on every version. */
    public AccessibilityEvent(int type) {
        this.type = type;
    }

    public int getEventType() {
        return type;
    }

    public CharSequence getPackageName() {
        return packageName;
    }

    public void setPackageName(CharSequence name) {
        packageName = name;
    }
}
