package thenar.helper;

import android.view.accessibility.AccessibilityNodeInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Every window at one moment. */
final class Screen {
    /** A time or an amount is one number. */
    private static final Pattern NUMBER = Pattern.compile("\\d[\\d:.,]*");
    private static final Pattern TIME = Pattern.compile("\\d+:\\d\\d[\\d:.,]*");
    /** A page that shows a spinner and no more than this many other things is still loading. */
    private static final int MAX_BESIDE_SPINNER = 3;

    /** The topmost comes first. */
    final List<Window> windows = new ArrayList<>();
    /** How many toasts had been shown by then. */
    final long toastCount;

    Screen(long toastCount) {
        this.toastCount = toastCount;
    }

    static String withoutNumbers(String text) {
        return NUMBER.matcher(text).replaceAll("0");
    }

    static List<String> numbersIn(String text) {
        List<String> numbers = new ArrayList<>();
        Matcher found = NUMBER.matcher(text);
        while (found.find()) {
            numbers.add(found.group());
        }
        return numbers;
    }

    /** It is the same for two screens that differ only in numbers, such as a running timer's. */
    String layout() {
        StringBuilder layout = new StringBuilder();
        for (Window window : windows) {
            layout.append(window.id).append(Node.sides(window.bounds));
        }
        for (Node node : content()) {
            String words = node.words();
            layout.append(node.depth).append(node.className).append(node.flags);
            layout.append(withoutNumbers(words));
            // A number's width changes with its digits.
            layout.append(NUMBER.matcher(words).find() ? node.bounds.top : Node.sides(node.bounds));
        }
        return layout.toString();
    }

    /** Whether more has changed since then than clocks and timers. */
    boolean differsFrom(Screen before) {
        return toastCount != before.toastCount
                || !layout().equals(before.layout())
                || !values().equals(before.values());
    }

    private String values() {
        StringBuilder values = new StringBuilder();
        for (Node node : content()) {
            values.append(TIME.matcher(node.words()).replaceAll(""));
            AccessibilityNodeInfo.RangeInfo range = node.source.getRangeInfo();
            if (range == null) {
                values.append(node.state);
            } else if (!node.className.endsWith("ProgressBar")) {
                values.append(range.getCurrent());
            }
        }
        return values.toString();
    }

    boolean isLoading() {
        boolean hasSpinner = false;
        int others = 0;
        for (Node node : content()) {
            hasSpinner |= node.className.endsWith(".ProgressBar");
            if (node.takesTouch() || !node.words().isEmpty()) {
                others++;
            }
        }
        return hasSpinner && others <= MAX_BESIDE_SPINNER;
    }

    /** Whether some window that a person would be using has been read. */
    boolean hasContent() {
        return !content().isEmpty();
    }

    private List<Node> content() {
        List<Node> nodes = new ArrayList<>();
        for (Window window : windows) {
            if (window.isContent()) {
                nodes.addAll(window.nodes);
            }
        }
        return nodes;
    }

    /** Returns the field that takes keys, or null. */
    Node focusedField() {
        Node field = null;
        for (Window window : windows) {
            for (Node node : window.nodes) {
                boolean isField = node.has("editable") || node.className.endsWith("EditText");
                if (window.focused && node.has("focused") && isField) {
                    field = node;
                }
            }
        }
        return field;
    }
}
