package thenar.helper;

import android.graphics.Rect;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What an input would reach on one screen. The input is sent only if that is still the same. */
final class Target {
    /** A row is at most this many pixels taller than a view in it. */
    private static final int ROW_MARGIN = 400;

    /** Finds an input's target on any screen. */
    interface Finder {
        Target on(Screen screen);
    }

    private final List<String> windows = new ArrayList<>();
    private final StringBuilder element = new StringBuilder();
    private int top;
    /** Two empty fields with no labels differ only by their places among the window's fields. */
    private int fieldCount;
    private int fieldsUpToTarget;

    /** A dialog takes even the touches outside it, so the window with the focus always counts. */
    private Target(Screen screen) {
        for (Window window : screen.windows) {
            if (window.focused) {
                windows.add("focus " + window.id);
            }
        }
    }

    /** For Back, which closes the keyboard if that is up, and leaves the page if it is not. */
    static Finder windows() {
        return new Finder() {
            @Override
            public Target on(Screen screen) {
                Target target = new Target(screen);
                for (Window window : screen.windows) {
                    if (window.isKeyboard()) {
                        target.windows.add("keyboard");
                    }
                }
                return target;
            }
        };
    }

    /** For text and keys, which go to the view with the focus. */
    static Finder focus() {
        return new Finder() {
            @Override
            public Target on(Screen screen) {
                Target target = new Target(screen);
                for (Window window : screen.windows) {
                    if (window.focused) {
                        target.addFocus(window);
                    }
                }
                return target;
            }
        };
    }

    /** For a touch. Each point is an x and a y where a finger goes down. */
    static Finder points(final int display, final List<int[]> points) {
        return new Finder() {
            @Override
            public Target on(Screen screen) {
                Target target = new Target(screen);
                for (int[] point : points) {
                    for (Window window : screen.windows) {
                        if (window.display == display
                                && window.bounds.contains(point[0], point[1])) {
                            target.addPoint(window, point[0], point[1]);
                        }
                    }
                }
                return target;
            }
        };
    }

    private void addFocus(Window window) {
        Node innermost = null;
        for (Node node : window.nodes) {
            if (node.has("editable")) {
                fieldCount++;
            }
            if (node.has("focused")) {
                innermost = node;
                fieldsUpToTarget = fieldCount;
            }
        }
        if (innermost != null) {
            addControl(innermost);
            addWords(window, innermost);
        }
    }

    private void addPoint(Window window, int x, int y) {
        windows.add("under " + window.id);
        Node smallestControl = null;
        Node smallest = null;
        for (Node node : window.nodes) {
            if (node.has("editable")) {
                fieldCount++;
            }
            if (!node.bounds.contains(x, y)) {
                continue;
            }
            if (node.has("editable")) {
                fieldsUpToTarget = fieldCount;
            }
            smallest = smaller(smallest, node);
            if (node.takesTouch()) {
                addControl(node);
                smallestControl = smaller(smallestControl, node);
            }
        }
        // The label under the finger counts too, since a whole page can be one control.
        if (smallest != null) {
            addWords(window, rowOf(smallest));
            top = smallest.bounds.top;
        }
        if (smallestControl != null) {
            addWords(window, rowOf(smallestControl));
        }
    }

    private void addControl(Node node) {
        element.append(node.className).append(' ').append(node.id).append(' ');
        element.append(node.has("checked")).append(node.has("disabled"));
        // Compose and Flutter tell a toggle's state only in these two ways.
        element.append(node.has("selected")).append(node.state);
        element.append(node.has("password")).append(node.words()).append('\n');
    }

    private void addWords(Window window, Node container) {
        Rect page = window.nodes.get(0).bounds;
        boolean isPage = container.bounds.height() * 2 > page.height()
                && container.bounds.height() > ROW_MARGIN;
        if (isPage || container.has("scrollable")) {
            return;
        }
        for (Node node : window.subtree(container)) {
            if (!node.words().isEmpty()) {
                element.append(node.words()).append('\n');
            }
        }
    }

    /** The row tells one "Delete" from another after a list has shifted. */
    private static Node rowOf(Node node) {
        Node row = node;
        while (row.parent != null
                && !row.parent.has("scrollable")
                && row.parent.bounds.height() <= node.bounds.height() + ROW_MARGIN) {
            row = row.parent;
        }
        return row;
    }

    static Node smaller(Node known, Node next) {
        return known == null || area(next.bounds) <= area(known.bounds) ? next : known;
    }

    private static long area(Rect bounds) {
        return (long) bounds.width() * bounds.height();
    }

    boolean hasWindowsOf(Target other) {
        return windows.equals(other.windows);
    }

    boolean hasElementOf(Target other) {
        return isSameField(other) && element.toString().equals(other.element.toString());
    }

    /** A keyboard that comes up can push fields out of the tree, and then places say nothing. */
    private boolean isSameField(Target other) {
        return fieldCount != other.fieldCount || fieldsUpToTarget == other.fieldsUpToTarget;
    }

    /** Whether it is in the same place as the other, and differs from it in numbers at most. */
    boolean isLike(Target other) {
        String own = Screen.withoutNumbers(element.toString());
        return hasWindowsOf(other)
                && isSameField(other)
                && top == other.top
                && own.equals(Screen.withoutNumbers(other.element.toString()));
    }

    /** For a target that is like the other, returns the places of the numbers that differ. */
    Set<Integer> changedNumbers(Target other) {
        List<String> own = Screen.numbersIn(element.toString());
        List<String> others = Screen.numbersIn(other.element.toString());
        Set<Integer> changed = new HashSet<>();
        for (int place = 0; place < own.size(); place++) {
            if (!own.get(place).equals(others.get(place))) {
                changed.add(place);
            }
        }
        return changed;
    }
}
