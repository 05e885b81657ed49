package thenar.helper;

import android.app.ActivityManager;
import android.content.ClipData;
import android.content.ClipboardManager;
import android.content.Context;
import android.os.Build;
import android.os.PersistableBundle;

/** The phone's clipboard. An instance stands for it while it holds text that is to be pasted. */
final class Clipboard {
    private static final String SUPPRESS_OVERLAY =
            "com.android.systemui.SUPPRESS_CLIPBOARD_OVERLAY";
    private static final int MAX_READ_CHARACTERS = 100_000;

    private final ClipboardManager android;
    private final ClipData earlier;

    private Clipboard(ClipboardManager android) {
        this.android = android;
        earlier = android.getPrimaryClip();
    }

    static String read(Context context) throws Refusal {
        String text = textOf(open(context));
        if (text.length() <= MAX_READ_CHARACTERS) {
            return text;
        }
        boolean splitsPair = Character.isHighSurrogate(text.charAt(MAX_READ_CHARACTERS - 1));
        return text.substring(0, splitsPair ? MAX_READ_CHARACTERS - 1 : MAX_READ_CHARACTERS);
    }

    /** An empty text clears the clipboard. */
    static void write(Context context, String text) throws Refusal {
        ClipboardManager android = open(context);
        if (text.isEmpty()) {
            clear(android);
        } else {
            set(android, ClipData.newPlainText("", text));
        }
        if (!text.equals(textOf(android))) {
            throw ignored();
        }
    }

    static Clipboard borrow(Context context, String text) throws Refusal {
        Clipboard clipboard = new Clipboard(open(context));
        set(clipboard.android, ClipData.newPlainText("", text));
        // If the phone ignored that, a paste would type whatever the user had copied.
        if (!text.equals(textOf(clipboard.android))) {
            clipboard.giveBack();
            throw ignored();
        }
        return clipboard;
    }

    void giveBack() {
        try {
            if (earlier != null) {
                set(android, earlier);
                return;
            }
        } catch (SecurityException refused) {
            // A copied picture can be put back only by the app that owns it.
        }
        clear(android);
    }

    private static ClipboardManager open(Context context) throws Refusal {
        Object service =
                context == null ? null : context.getSystemService(Context.CLIPBOARD_SERVICE);
        // This is the first user's clipboard, and another user's app would paste its own.
        if (service == null || ActivityManager.getCurrentUser() != 0) {
            throw new Refusal("unavailable", "the phone gives the shell no clipboard");
        }
        return (ClipboardManager) service;
    }

    private static Refusal ignored() {
        return new Refusal("unavailable", "the phone does not let the shell use its clipboard");
    }

    private static String textOf(ClipboardManager android) {
        ClipData clip = android.getPrimaryClip();
        return clip == null ? "" : Node.string(clip.getItemAt(0).getText());
    }

    /** Android 13 shows each new clip, which would put what the user had copied on the screen. */
    private static void set(ClipboardManager android, ClipData clip) {
        PersistableBundle extras = clip.getDescription().getExtras();
        if (extras == null) {
            extras = new PersistableBundle();
        }
        extras.putBoolean(SUPPRESS_OVERLAY, true);
        clip.getDescription().setExtras(extras);
        android.setPrimaryClip(clip);
    }

    private static void clear(ClipboardManager android) {
        if (Build.VERSION.SDK_INT >= 28) {
            android.clearPrimaryClip();
        } else {
            set(android, ClipData.newPlainText("", ""));
        }
    }
}
