package android.content;

import android.os.PersistableBundle;
import standin.Device;
import standin.Phone;

public class ClipboardManager extends android.text.ClipboardManager {
    private static final String SUPPRESS_OVERLAY =
            "com.android.systemui.SUPPRESS_CLIPBOARD_OVERLAY";

    private final Context mContext;

    /** Android's constructor also takes a handler. Only the framework calls either. */
    public ClipboardManager(Context context) {
        mContext = context;
    }

    public ClipData getPrimaryClip() {
        checkCaller();
        String text = Phone.call("clipboard").getString("text");
        return text.isEmpty() ? null : ClipData.newPlainText("", text);
    }

    public void setPrimaryClip(ClipData clip) {
        checkCaller();
        Phone.callWithText("set_clipboard", clip.getItemAt(0).getText().toString());
        // From API 33 the system shows each new clip on the screen, unless it is asked not to.
        PersistableBundle extras = clip.getDescription().getExtras();
        if (Device.API >= 33 && (extras == null || !extras.getBoolean(SUPPRESS_OVERLAY))) {
            Phone.note("clipboard shown");
        }
    }

    public void clearPrimaryClip() {
        Device.methodSince(28, "ClipboardManager.clearPrimaryClip");
        checkCaller();
        Phone.callWithText("set_clipboard", "");
    }

    /** The service checks that the package that a call names belongs to the user who makes it. */
    private void checkCaller() {
        String caller = mContext.getOpPackageName();
        if (!"com.android.shell".equals(caller) || Device.uid() != Device.SHELL_UID) {
            throw new SecurityException("Package " + caller + " is not of uid " + Device.uid());
        }
    }
}
