package android.app;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.graphics.Bitmap;
import android.os.Handler;
import android.os.Looper;
import android.util.SparseArray;
import android.view.InputEvent;
import android.view.accessibility.AccessibilityEvent;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityWindowInfo;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import standin.Accessibility;
import standin.Device;
import standin.EventSource;
import standin.InputDispatcher;
import standin.Phone;
import standin.Quirk;
import standin.WindowService;

public final class UiAutomation {
    public static final int FLAG_DONT_SUPPRESS_ACCESSIBILITY_SERVICES = 1;
    private static final long CONNECT_TIMEOUT_MS = 5_000;

    public interface OnAccessibilityEventListener {
        void onAccessibilityEvent(AccessibilityEvent event);
    }

    private final Handler callbacks;
    private final Accessibility accessibility = new Accessibility();
    private final InputDispatcher input = new InputDispatcher();
    private volatile OnAccessibilityEventListener listener;
    private volatile boolean isConnected;

    public UiAutomation(Looper looper, IUiAutomationConnection connection) {
        if (looper == null || connection == null) {
            throw new IllegalArgumentException("A looper and a connection are needed");
        }
        callbacks = new Handler(looper);
    }

    public void connect() {
        connect(0);
    }

    public void connect(int flags) {
        if (isConnected) {
            throw new IllegalStateException("UiAutomation is connected already");
        }
        if (!Phone.call("connect").getBoolean("connected")) {
            throw new IllegalStateException("UiAutomationService already registered!");
        }
        if ((flags & FLAG_DONT_SUPPRESS_ACCESSIBILITY_SERVICES) == 0) {
            Phone.note("accessibility suppressed");
        }
        awaitAnswer();
        isConnected = true;
        new EventSource(event -> callbacks.post(() -> deliver(event))).start();
    }

    /** The answer comes through the looper, so it never reaches a caller on the looper's thread. */
    private void awaitAnswer() {
        CountDownLatch answered = new CountDownLatch(1);
        callbacks.post(() -> {
            if (Device.API >= 35) {
                Objects.requireNonNull(Looper.getMainLooper(), "There is no main looper");
            }
            answered.countDown();
        });
        try {
            if (!answered.await(CONNECT_TIMEOUT_MS, TimeUnit.MILLISECONDS)) {
                throw new RuntimeException("Timeout while connecting UiAutomation");
            }
        } catch (InterruptedException interrupted) {
            throw new IllegalStateException(interrupted);
        }
    }

    private void deliver(AccessibilityEvent event) {
        OnAccessibilityEventListener current = listener;
        if (isConnected && current != null) {
            current.onAccessibilityEvent(event);
        }
    }

    public void disconnect() {
        requireConnection();
        isConnected = false;
        Phone.note("rotation written");
    }

    private void requireConnection() {
        if (!isConnected) {
            throw new IllegalStateException("UiAutomation not connected!");
        }
    }

    public void setOnAccessibilityEventListener(OnAccessibilityEventListener newListener) {
        if (Device.API >= 31) {
            requireConnection();
        }
        listener = newListener;
    }

    /** It returns a copy, so a change counts only once it is given to setServiceInfo. */
    public AccessibilityServiceInfo getServiceInfo() {
        requireConnection();
        AccessibilityServiceInfo info = new AccessibilityServiceInfo();
        info.flags = accessibility.flags();
        return info;
    }

    public void setServiceInfo(AccessibilityServiceInfo info) {
        requireConnection();
        accessibility.clearCache();
        accessibility.setFlags(info.flags);
    }

    public boolean clearCache() {
        Device.methodSince(34, "UiAutomation.clearCache");
        requireConnection();
        accessibility.clearCache();
        return true;
    }

    public List<AccessibilityWindowInfo> getWindows() {
        requireConnection();
        return accessibility.windows(0);
    }

    public SparseArray<List<AccessibilityWindowInfo>> getWindowsOnAllDisplays() {
        Device.methodSince(30, "UiAutomation.getWindowsOnAllDisplays");
        requireConnection();
        return accessibility.windowsByDisplay();
    }

    public AccessibilityNodeInfo getRootInActiveWindow() {
        requireConnection();
        return accessibility.activeRoot();
    }

    public void syncInputTransactions() {
        Device.methodSince(29, "UiAutomation.syncInputTransactions");
        requireConnection();
        WindowService.awaitAnimations();
    }

    public boolean injectInputEvent(InputEvent event, boolean sync) {
        requireConnection();
        return input.inject(event, Device.API >= 29);
    }

    public boolean injectInputEvent(InputEvent event, boolean sync, boolean waitForAnimations) {
        Device.methodSince(31, "UiAutomation.injectInputEvent with three arguments");
        requireConnection();
        return input.inject(event, waitForAnimations);
    }

    public Bitmap takeScreenshot() {
        requireConnection();
        if (Device.has(Quirk.SAMSUNG) && Device.API >= 31) {
            ActivityThread.currentActivityThread().requireConfigurationController();
        }
        if (Device.has(Quirk.NO_SCREENSHOT)) {
            return null;
        }
        return new Bitmap(Base64.getDecoder().decode(Phone.call("screenshot").getString("png")));
    }
}
