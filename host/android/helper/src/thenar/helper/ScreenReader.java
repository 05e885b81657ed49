package thenar.helper;

import android.graphics.Rect;
import android.os.SystemClock;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityWindowInfo;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Walks the accessibility tree of every window. */
final class ScreenReader {
    private static final int MAX_NODES = 100_000;
    private static final int MAX_DEPTH = 5_000;
    /** Windows are not listed at once after connecting, nor for a moment between two pages. */
    private static final long WINDOW_WAIT_MS = 2_000;
    /** After this long, the active window alone is better than none. */
    private static final long LIST_WAIT_MS = 400;
    private static final long RETRY_MS = 50;
    /** Android waits 5 s for an app that hangs, and then answers as if the node had gone. */
    static final long HUNG_MS = 4_500;

    private final Automation automation;

    ScreenReader(Automation automation) {
        this.automation = automation;
    }

    /** If no window can be read in time, as when the display is off, the screen has no content. */
    Screen read() throws Refusal, InterruptedException {
        long start = SystemClock.uptimeMillis();
        while (true) {
            Screen screen = readListed();
            long waited = SystemClock.uptimeMillis() - start;
            if (!screen.hasContent() && waited >= LIST_WAIT_MS) {
                addActiveWindow(screen);
            }
            if (screen.hasContent() || waited >= WINDOW_WAIT_MS) {
                return screen;
            }
            Thread.sleep(RETRY_MS);
        }
    }

    private Screen readListed() throws Refusal {
        Screen screen = new Screen(automation.events.toastCount());
        automation.clearCache();
        List<AccessibilityWindowInfo> listed = automation.windows();
        Rect keyboard = new Rect();
        for (AccessibilityWindowInfo source : listed) {
            Window window = new Window(source);
            screen.windows.add(window);
            if (window.isKeyboard()) {
                source.getBoundsInScreen(keyboard);
            }
        }
        for (int index = 0; index < listed.size(); index++) {
            Window window = screen.windows.get(index);
            long asked = SystemClock.uptimeMillis();
            AccessibilityNodeInfo root = listed.get(index).getRoot();
            if (root == null && window.isContent()) {
                checkNotHung(asked);
            }
            walk(window, root, keyboard);
        }
        return screen;
    }

    private void addActiveWindow(Screen screen) throws Refusal {
        long asked = SystemClock.uptimeMillis();
        AccessibilityNodeInfo root = automation.activeRoot();
        if (root == null) {
            checkNotHung(asked);
            return;
        }
        Window window = new Window(root);
        walk(window, root, new Rect());
        screen.windows.add(window);
    }

    private static void checkNotHung(long asked) throws Refusal {
        if (SystemClock.uptimeMillis() - asked > HUNG_MS) {
            throw new Refusal("unreadable", "an app on it does not respond");
        }
    }

    private static void walk(Window window, AccessibilityNodeInfo root, Rect keyboard)
            throws Refusal {
        if (root == null) {
            return;
        }
        Deque<Node> pending = new ArrayDeque<>();
        pending.push(new Node(root, null));
        while (!pending.isEmpty()) {
            Node node = pending.pop();
            window.nodes.add(node);
            if (window.nodes.size() + pending.size() > MAX_NODES || node.depth >= MAX_DEPTH) {
                throw new Refusal("unreadable", "its hierarchy is too large or too deep");
            }
            // The keyboard's keys are never shown, and its suggestions repeat what is typed.
            int children = window.isKeyboard() ? 0 : node.source.getChildCount();
            for (int index = children - 1; index >= 0; index--) {
                Node child = child(node, index);
                if (child != null && isShown(child, keyboard)) {
                    pending.push(child);
                }
            }
        }
    }

    /** Returns null for a child that has gone since its parent was read. */
    private static Node child(Node parent, int index) throws Refusal {
        long asked = SystemClock.uptimeMillis();
        AccessibilityNodeInfo source = parent.source.getChild(index);
        if (source == null) {
            checkNotHung(asked);
            return null;
        }
        return new Node(source, parent);
    }

    /** Android calls a view invisible if it lies wholly under the keyboard. */
    private static boolean isShown(Node node, Rect keyboard) {
        Rect own = node.bounds;
        boolean isUnderKeyboard = !own.isEmpty()
                && keyboard.contains(own.left, own.top)
                && keyboard.contains(own.right - 1, own.top)
                && Rect.intersects(own, node.parent.bounds);
        return isUnderKeyboard || node.source.isVisibleToUser();
    }
}
