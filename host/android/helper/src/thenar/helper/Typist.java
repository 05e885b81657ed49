package thenar.helper;

import android.os.Bundle;
import android.os.SystemClock;
import android.view.KeyEvent;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityNodeInfo.AccessibilityAction;
import org.json.JSONException;
import org.json.JSONObject;

/** Replaces the text of the field that has the focus, and submits it. */
final class Typist {
    /** Web pages, Compose and Flutter show new text a little after they have agreed to it. */
    private static final long SET_TEXT_MS = 600;
    /** A code that is typed twice can lock an account, so private text is given longer. */
    private static final long PRIVATE_SET_TEXT_MS = 2_000;

    private static final long PASTE_MS = 2_000;
    private static final long RETRY_MS = 30;

    private final Injector injector;
    private final TargetCheck check;
    private final ShellContext context;
    private final Events events;

    Typist(Injector injector, TargetCheck check, ShellContext context, Events events) {
        this.events = events;
        this.injector = injector;
        this.check = check;
        this.context = context;
    }

    /** Sets the text at once. Where that is not wanted or does nothing, it uses keys or a paste. */
    void type(JSONObject request, Screen screen)
            throws JSONException, Refusal, InterruptedException {
        String text = request.getString("text");
        int old = request.getInt("old");
        boolean isPrivate = request.getBoolean("private");
        Node field = screen.focusedField();
        if (field != null && request.getBoolean("at_once")) {
            if (setText(field, text, isPrivate ? PRIVATE_SET_TEXT_MS : SET_TEXT_MS)) {
                return;
            }
            check.confirm(screen, Target.focus());
        }

        KeyEvent[] keys = Injector.keysFor(text);
        if (keys != null) {
            erase(old);
            injector.type(keys);
        } else if (isPrivate || field != null && field.has("password")) {
            throw new Refusal(
                    "needs_clipboard", "the field takes this text only from the clipboard");
        } else {
            paste(field, text, old);
        }
    }

    /** Returns false if the field refuses the text, or agrees to it and stays as it was. */
    private boolean setText(Node field, String text, long waitMs) throws InterruptedException {
        long changes = events.textChanges();
        Bundle arguments = new Bundle();
        arguments.putCharSequence(
                AccessibilityNodeInfo.ACTION_ARGUMENT_SET_TEXT_CHARSEQUENCE, text);
        long asked = SystemClock.uptimeMillis();
        if (!field.source.performAction(AccessibilityNodeInfo.ACTION_SET_TEXT, arguments)) {
            // An app that was too slow to answer may still take the text, so no second way follows.
            boolean timedOut = SystemClock.uptimeMillis() - asked > ScreenReader.HUNG_MS;
            if (timedOut) {
                injector.noteSent();
            }
            return timedOut;
        }
        injector.noteSent();
        // Dots do not tell a new password from an old one of the same length.
        boolean looksTheSame = field.has("password")
                ? field.text.length() == text.length()
                : field.text.equals(text);
        return looksTheSame || awaitChange(field, changes, waitMs);
    }

    /**
     * A field that has gone was submitted, and one that has told of a change may have been emptied
     * again, as one for a wrong code is.
     */
    private boolean awaitChange(Node field, long changes, long waitMs) throws InterruptedException {
        long deadline = SystemClock.uptimeMillis() + waitMs;
        while (events.textChanges() == changes
                && field.source.refresh()
                && new Node(field.source, null).text.equals(field.text)) {
            if (SystemClock.uptimeMillis() >= deadline) {
                return false;
            }
            Thread.sleep(RETRY_MS);
        }
        return true;
    }

    /** It needs API 30. It returns false if the field lacks the action or refuses it promptly. */
    boolean sendEditorAction(Node field) {
        AccessibilityAction enter = AccessibilityAction.ACTION_IME_ENTER;
        // A TextView answers true even where it does not offer the action and does nothing.
        if (!field.source.getActionList().contains(enter)) {
            return false;
        }
        long asked = SystemClock.uptimeMillis();
        boolean isDone = field.source.performAction(enter.getId(), null);
        // An app that was too slow to answer may still act, and a key would then submit twice.
        boolean timedOut = SystemClock.uptimeMillis() - asked > ScreenReader.HUNG_MS;
        if (isDone || timedOut) {
            injector.noteSent();
            return true;
        }
        return false;
    }

    /** End goes to the end of a line, so later lines lie ahead of the cursor. */
    private void erase(int characters) throws Refusal {
        if (characters > 0) {
            injector.press(KeyEvent.KEYCODE_MOVE_END);
        }
        for (int count = 0; count < characters; count++) {
            injector.press(KeyEvent.KEYCODE_DEL);
        }
        for (int count = 0; count < characters; count++) {
            injector.press(KeyEvent.KEYCODE_FORWARD_DEL);
        }
    }

    /** The field is null where the tree shows none. */
    private void paste(Node field, String text, int old) throws Refusal, InterruptedException {
        Clipboard clipboard = Clipboard.borrow(context, text);
        try {
            erase(old);
            // The events of the erasing must not be taken for the paste's.
            Thread.sleep(Settler.QUIET_MS);
            boolean isThere = field != null && field.source.refresh();
            Node emptied = isThere ? new Node(field.source, null) : null;
            long changes = events.textChanges();
            injector.press(KeyEvent.KEYCODE_PASTE);
            // An app that reads the clipboard late would paste what its owner had there.
            if (emptied == null) {
                Thread.sleep(PASTE_MS);
            } else {
                awaitChange(emptied, changes, PASTE_MS);
            }
        } finally {
            clipboard.giveBack();
        }
    }
}
