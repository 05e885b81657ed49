package thenar.helper;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.app.UiAutomation;
import android.app.UiAutomationConnection;
import android.graphics.Bitmap;
import android.os.Build;
import android.os.Looper;
import android.util.SparseArray;
import android.view.InputEvent;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityWindowInfo;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;

/** The connection to Android's UiAutomation, and what differs in it between versions. */
final class Automation {
    final Events events = new Events();
    private final UiAutomation android;

    private Automation(UiAutomation android) {
        this.android = android;
    }

    /** It must not be called on the main thread, whose looper delivers the answer. */
    static Automation connect() {
        UiAutomation android =
                new UiAutomation(Looper.getMainLooper(), new UiAutomationConnection());
        Automation automation = new Automation(android);
        android.connect(UiAutomation.FLAG_DONT_SUPPRESS_ACCESSIBILITY_SERVICES);
        // From Android 12, this throws unless it is connected.
        android.setOnAccessibilityEventListener(automation.events);
        AccessibilityServiceInfo service = android.getServiceInfo();
        service.flags |= AccessibilityServiceInfo.FLAG_RETRIEVE_INTERACTIVE_WINDOWS;
        android.setServiceInfo(service);
        return automation;
    }

    /** Without this, Android goes on serving nodes from before the last change. */
    void clearCache() {
        if (Build.VERSION.SDK_INT >= 34) {
            android.clearCache();
        } else {
            android.setServiceInfo(android.getServiceInfo());
        }
    }

    List<AccessibilityWindowInfo> windows() {
        if (Build.VERSION.SDK_INT < 30) {
            return android.getWindows();
        }
        SparseArray<List<AccessibilityWindowInfo>> displays = android.getWindowsOnAllDisplays();
        List<AccessibilityWindowInfo> windows = new ArrayList<>();
        for (int index = 0; index < displays.size(); index++) {
            windows.addAll(displays.valueAt(index));
        }
        return windows;
    }

    AccessibilityNodeInfo activeRoot() {
        return android.getRootInActiveWindow();
    }

    /** Waits while a window slides or fades, which sends no events. Android gives up after 5 s. */
    void awaitWindowAnimations() {
        if (Build.VERSION.SDK_INT >= 29) {
            android.syncInputTransactions();
        }
    }

    /** Where it can, it does not wait for animations, so that a checked target stays current. */
    boolean inject(InputEvent event, boolean untilHandled) {
        if (Build.VERSION.SDK_INT >= 31) {
            return android.injectInputEvent(event, untilHandled, false);
        }
        return android.injectInputEvent(event, untilHandled);
    }

    /** Returns a PNG of the main display. */
    byte[] screenshot() throws Refusal {
        Bitmap picture = android.takeScreenshot();
        ByteArrayOutputStream png = new ByteArrayOutputStream();
        if (picture == null || !picture.compress(Bitmap.CompressFormat.PNG, 100, png)) {
            throw new Refusal("unavailable", "Android gave no screenshot");
        }
        picture.recycle();
        return png.toByteArray();
    }
}
