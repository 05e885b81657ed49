package thenar.helper;

import android.os.Build;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** Fingers that go down together, each follow a path, and lift together. */
final class Gesture {
    static final int MAX_FINGERS = 10;
    private static final int MAX_MS = 10_000;
    private static final int MAX_COUNT = 3;

    /** Where a finger is, this long after it went down. */
    private static final class Waypoint {
        int x;
        int y;
        int ms;
    }

    final int display;
    /** How many times it is made. */
    final int count;
    private final List<List<Waypoint>> paths = new ArrayList<>();
    private int durationMs;

    Gesture(JSONObject request) throws JSONException, Refusal {
        display = request.getInt("display");
        // Older versions list no other display's windows, so no target there could be checked.
        if (display != 0 && Build.VERSION.SDK_INT < 30) {
            throw new Refusal("bad_request", "only the main display takes touches before API 30");
        }
        JSONArray fingers = request.getJSONArray("fingers");
        if (fingers.length() == 0 || fingers.length() > MAX_FINGERS) {
            throw new Refusal("bad_request", "a touch has 1 to " + MAX_FINGERS + " fingers");
        }
        for (int finger = 0; finger < fingers.length(); finger++) {
            paths.add(path(fingers.getJSONArray(finger)));
        }
        count = request.has("count") ? request.getInt("count") : 1;
        if (count < 1 || count > MAX_COUNT) {
            throw new Refusal("bad_request", "a touch is made 1 to " + MAX_COUNT + " times");
        }
    }

    private List<Waypoint> path(JSONArray points) throws JSONException, Refusal {
        List<Waypoint> path = new ArrayList<>();
        int earliest = 0;
        for (int index = 0; index < points.length(); index++) {
            JSONArray numbers = points.getJSONArray(index);
            Waypoint point = new Waypoint();
            point.x = numbers.getInt(0);
            point.y = numbers.getInt(1);
            point.ms = numbers.getInt(2);
            if (point.ms < earliest || point.ms > MAX_MS) {
                throw new Refusal(
                        "bad_request", "a path's times rise to " + MAX_MS + " ms at most");
            }
            earliest = point.ms;
            durationMs = Math.max(durationMs, point.ms);
            path.add(point);
        }
        if (path.isEmpty()) {
            throw new Refusal("bad_request", "a finger has no path");
        }
        return path;
    }

    int fingerCount() {
        return paths.size();
    }

    int durationMs() {
        return durationMs;
    }

    List<int[]> starts() {
        List<int[]> starts = new ArrayList<>();
        for (List<Waypoint> path : paths) {
            starts.add(new int[] {path.get(0).x, path.get(0).y});
        }
        return starts;
    }

    /** Returns the x and y of a finger. It always goes down at its path's first point. */
    float[] position(int finger, long elapsed) {
        Waypoint last = paths.get(finger).get(0);
        for (Waypoint next : paths.get(finger)) {
            if (elapsed == 0 || elapsed <= last.ms) {
                break;
            }
            if (elapsed < next.ms) {
                float share = (float) (elapsed - last.ms) / (next.ms - last.ms);
                return new float[] {
                    last.x + (next.x - last.x) * share, last.y + (next.y - last.y) * share,
                };
            }
            last = next;
        }
        return new float[] {last.x, last.y};
    }
}
