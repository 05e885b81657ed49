package thenar.helper;

import android.app.UiAutomation;
import android.os.SystemClock;
import android.view.accessibility.AccessibilityEvent;
import java.util.ArrayDeque;
import java.util.Deque;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** When accessibility events came, and the toasts among them. All times are uptime in ms. */
final class Events implements UiAutomation.OnAccessibilityEventListener {
    /** How long Android shows a long toast. */
    private static final long TOAST_MS = 3_500;
    private static final int MAX_TOASTS = 8;

    private static final class Toast {
        long number;
        long shownAt;
        String app;
        String text;
    }

    private final Deque<Toast> toasts = new ArrayDeque<>();
    private long toastCount;
    private long count;
    private long textChanges;
    private long lastAt;

    @Override
    public synchronized void onAccessibilityEvent(AccessibilityEvent event) {
        count++;
        lastAt = SystemClock.uptimeMillis();
        if (event.getEventType() == AccessibilityEvent.TYPE_VIEW_TEXT_CHANGED) {
            textChanges++;
        }
        // A notification comes as the same type of event, and carries itself as data.
        if (event.getEventType() == AccessibilityEvent.TYPE_NOTIFICATION_STATE_CHANGED
                && event.getParcelableData() == null
                && Node.string(event.getClassName()).contains("Toast")) {
            addToast(event);
        }
        notifyAll();
    }

    private void addToast(AccessibilityEvent event) {
        StringBuilder text = new StringBuilder();
        for (CharSequence line : event.getText()) {
            text.append(Node.string(line)).append('\n');
        }
        Toast toast = new Toast();
        toast.number = ++toastCount;
        toast.shownAt = lastAt;
        toast.app = Node.string(event.getPackageName());
        toast.text = text.toString().trim();
        toasts.addLast(toast);
        if (toasts.size() > MAX_TOASTS) {
            toasts.removeFirst();
        }
    }

    synchronized long count() {
        return count;
    }

    synchronized long textChanges() {
        return textChanges;
    }

    synchronized long toastCount() {
        return toastCount;
    }

    /** Returns the toasts that may have been showing at this time, or have come since. */
    synchronized JSONArray toastsSince(long time) throws JSONException {
        JSONArray recent = new JSONArray();
        for (Toast toast : toasts) {
            if (toast.shownAt + TOAST_MS >= time) {
                JSONObject json = new JSONObject().put("number", toast.number);
                recent.put(json.put("package", toast.app).put("text", toast.text));
            }
        }
        return recent;
    }

    /** Waits for quietMs with no event, counted from start at the earliest, or until deadline. */
    synchronized boolean awaitQuiet(long quietMs, long start, long deadline)
            throws InterruptedException {
        while (true) {
            long now = SystemClock.uptimeMillis();
            long quietAt = Math.max(lastAt, start) + quietMs;
            if (now >= quietAt || now >= deadline) {
                return now >= quietAt;
            }
            wait(Math.min(quietAt, deadline) - now);
        }
    }

    /** Waits until more than this many events have come, or until deadline. */
    synchronized void awaitMoreThan(long seen, long deadline) throws InterruptedException {
        long now = SystemClock.uptimeMillis();
        while (count <= seen && now < deadline) {
            wait(deadline - now);
            now = SystemClock.uptimeMillis();
        }
    }
}
