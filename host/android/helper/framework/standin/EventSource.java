package standin;

import android.app.Notification;
import android.os.SystemClock;
import android.view.accessibility.AccessibilityEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.json.JSONArray;
import org.json.JSONObject;

/** Watches the virtual phone, and sends the accessibility events that its apps would. */
public final class EventSource extends Thread {
    private static final long POLL_MS = 25;
    /** A view that keeps changing sends no more than one event in this time. */
    private static final long RECURRING_EVENT_MS = 100;

    private final Consumer<AccessibilityEvent> listener;
    private JSONArray reportedWindows;
    private long nextChangeEventAt;
    private long textChanges;
    private long lastToast = Long.MIN_VALUE;

    /** What the phone shows or has shown by now causes no event. */
    public EventSource(Consumer<AccessibilityEvent> listener) {
        super("accessibility events");
        this.listener = listener;
        JSONObject screen = Phone.call("windows");
        reportedWindows = screen.getJSONArray("windows");
        textChanges = screen.getLong("text_changes");
        takeNewToasts(screen);
    }

    @Override
    public void run() {
        sendNotification();
        while (true) {
            SystemClock.sleep(POLL_MS);
            JSONObject screen = Phone.call("windows");
            reportChange(screen.getJSONArray("windows"));
            if (screen.getLong("text_changes") != textChanges) {
                textChanges = screen.getLong("text_changes");
                listener.accept(new AccessibilityEvent(AccessibilityEvent.TYPE_VIEW_TEXT_CHANGED));
            }
            for (JSONObject toast : takeNewToasts(screen)) {
                sendToast(toast);
                sendNotification();
            }
        }
    }

    private void reportChange(JSONArray windows) {
        long now = SystemClock.uptimeMillis();
        if (now >= nextChangeEventAt && !windows.similar(reportedWindows)) {
            reportedWindows = windows;
            nextChangeEventAt = now + RECURRING_EVENT_MS;
            listener.accept(new AccessibilityEvent(AccessibilityEvent.TYPE_WINDOW_CONTENT_CHANGED));
        }
    }

    private List<JSONObject> takeNewToasts(JSONObject screen) {
        List<JSONObject> fresh = new ArrayList<>();
        JSONArray toasts = screen.getJSONArray("toasts");
        for (int index = 0; index < toasts.length(); index++) {
            JSONObject toast = toasts.getJSONObject(index);
            if (toast.getLong("number") > lastToast) {
                lastToast = toast.getLong("number");
                fresh.add(toast);
            }
        }
        return fresh;
    }

    private void sendToast(JSONObject toast) {
        AccessibilityEvent event = notice(toast.getString("package"), toast.getString("text"));
        event.setClassName(Device.API >= 30 ? "android.widget.Toast" : "android.widget.Toast$TN");
        listener.accept(event);
    }

    /** A notification has a toast's type of event, and its text must never pass for a toast's. */
    private void sendNotification() {
        AccessibilityEvent event = notice("com.example.messages", "private notification");
        event.setClassName(Notification.class.getName());
        event.setParcelableData(new Notification());
        listener.accept(event);
    }

    private static AccessibilityEvent notice(String app, String text) {
        AccessibilityEvent event =
                new AccessibilityEvent(AccessibilityEvent.TYPE_NOTIFICATION_STATE_CHANGED);
        event.setPackageName(app);
        event.getText().add(text);
        return event;
    }
}
