package thenar.helper;

import android.app.ActivityManager;
import android.content.ClipData;
import android.content.ClipboardManager;
import android.content.Context;
import android.os.Build;
import android.os.PersistableBundle;

/** The clipboard, while it holds text that is to be pasted. */
final class Clipboard {
    private static final String SUPPRESS_OVERLAY =
            "com.android.systemui.SUPPRESS_CLIPBOARD_OVERLAY";

    private final ClipboardManager android;
    private final ClipData earlier;

    private Clipboard(ClipboardManager android) {
        this.android = android;
        earlier = android.getPrimaryClip();
    }

    static Clipboard borrow(Context context, String text) throws Refusal {
        Object service =
                context == null ? null : context.getSystemService(Context.CLIPBOARD_SERVICE);
        // This is the first user's clipboard, and another user's app would paste its own.
        if (service == null || ActivityManager.getCurrentUser() != 0) {
            throw new Refusal("unavailable", "the phone gives the shell no clipboard");
        }
        Clipboard clipboard = new Clipboard((ClipboardManager) service);
        clipboard.set(ClipData.newPlainText("", text));
        // If the phone ignored that, a paste would type whatever the user had copied.
        ClipData now = clipboard.android.getPrimaryClip();
        if (now == null || !text.equals(Node.string(now.getItemAt(0).getText()))) {
            clipboard.giveBack();
            throw new Refusal("unavailable", "the phone does not let the shell use its clipboard");
        }
        return clipboard;
    }

    /** Android 13 shows each new clip, which would put what the user had copied on the screen. */
    private void set(ClipData clip) {
        PersistableBundle extras = clip.getDescription().getExtras();
        if (extras == null) {
            extras = new PersistableBundle();
        }
        extras.putBoolean(SUPPRESS_OVERLAY, true);
        clip.getDescription().setExtras(extras);
        android.setPrimaryClip(clip);
    }

    void giveBack() {
        try {
            if (earlier != null) {
                set(earlier);
                return;
            }
        } catch (SecurityException refused) {
            // A copied picture can be put back only by the app that owns it.
        }
        if (Build.VERSION.SDK_INT >= 28) {
            android.clearPrimaryClip();
        } else {
            set(ClipData.newPlainText("", ""));
        }
    }
}
