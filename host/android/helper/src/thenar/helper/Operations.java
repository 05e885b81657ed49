package thenar.helper;

import android.os.Build;
import android.os.SystemClock;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** Answers requests, one at a time. The folder's README describes them. */
final class Operations {
    /** The host gives up after longer than this, and input must not arrive once it has. */
    private static final long INPUT_WITHIN_MS = 12_000;

    private final Frames frames;
    private final Automation automation;
    private final ShellContext context;
    private final ScreenReader reader;
    private final Settler settler;
    private final TargetCheck check;
    private final Injector injector;
    private final Typist typist;

    private long requestId;
    private long requestedAt;
    /** The screen that the host was last given, and the id of the request that it answered. */
    private Screen shown;
    private long shownId = -1;

    Operations(Frames frames, Automation automation, ShellContext context) {
        this.frames = frames;
        this.automation = automation;
        this.context = context;
        reader = new ScreenReader(automation);
        settler = new Settler(automation, reader);
        check = new TargetCheck(automation, reader);
        injector = new Injector(automation);
        typist = new Typist(injector, check, context, automation.events);
    }

    void answer(byte[] json) throws IOException, InterruptedException, JSONException {
        requestId = -1;
        requestedAt = SystemClock.uptimeMillis();
        injector.beginRequest();
        try {
            JSONObject request = new JSONObject(new String(json, StandardCharsets.UTF_8));
            requestId = request.getLong("id");
            run(request);
        } catch (Refusal | JSONException | RuntimeException | LinkageError error) {
            JSONObject refusal = Refusal.of(error).toJson();
            refusal.put("may_have_sent", injector.mayHaveSent());
            frames.write(reply().put("error", refusal));
        }
    }

    private JSONObject reply() throws JSONException {
        return new JSONObject().put("id", requestId);
    }

    private void run(JSONObject request)
            throws Refusal, IOException, InterruptedException, JSONException {
        switch (request.getString("op")) {
            case "screen":
                show(reader.read(), reply());
                break;
            case "settle":
                settle(shown, request.getLong("react_ms"), request.getLong("limit_ms"));
                break;
            case "touch":
            case "range":
            case "key":
            case "text":
                act(request);
                break;
            case "clipboard":
                frames.write(reply().put("text", Clipboard.read(context)));
                break;
            case "set_clipboard":
                Clipboard.write(context, request.getString("text"));
                frames.write(reply());
                break;
            case "screenshot":
                frames.write(reply(), automation.screenshot());
                break;
            case "apps":
                frames.write(reply().put("apps", AppLabels.read(context)));
                break;
            default:
                throw new Refusal("bad_request", "there is no such operation");
        }
    }

    /** It answers twice: once the input has been sent, and again with the screen that follows. */
    private void act(JSONObject request)
            throws Refusal, IOException, InterruptedException, JSONException {
        long reactMs = request.getLong("react_ms");
        long limitMs = request.getLong("limit_ms");
        String operation = request.getString("op");
        Screen before;
        if (operation.equals("touch")) {
            Gesture gesture = new Gesture(request);
            before = confirm(request, Target.points(gesture.display, gesture.starts()));
            injector.touch(gesture);
        } else if (operation.equals("range")) {
            RangeInput range = new RangeInput(request);
            before = confirm(request, range.target());
            range.send(before, injector);
        } else if (operation.equals("text")) {
            before = confirm(request, Target.focus());
            typist.type(request, before);
        } else {
            int code = request.getInt("code");
            boolean wantsAction = request.has("action") && request.getBoolean("action");
            before = confirmKey(request);
            if (!wantsAction || !sendEditorAction(request, before)) {
                injector.press(code);
            }
        }
        frames.write(reply().put("sent", true));
        settle(before, reactMs, limitMs);
    }

    private Screen confirmKey(JSONObject request)
            throws Refusal, InterruptedException, JSONException {
        switch (request.getString("check")) {
            case "focus":
                return confirm(request, Target.focus());
            case "windows":
                return confirm(request, Target.windows());
            case "nothing":
                return shown;
            default:
                throw new Refusal("bad_request", "there is no such check");
        }
    }

    /** Returns false if the key has to be pressed instead. */
    private boolean sendEditorAction(JSONObject request, Screen before)
            throws Refusal, InterruptedException, JSONException {
        if (Build.VERSION.SDK_INT < 30) {
            return false;
        }
        Screen now = before;
        // Without a check the screen has not been read again, and the focus may have moved.
        if (request.getString("check").equals("nothing")) {
            now = reader.read();
            checkNotLate();
        }
        Node field = now.focusedField();
        return field != null && typist.sendEditorAction(field);
    }

    private Screen confirm(JSONObject request, Target.Finder finder)
            throws Refusal, InterruptedException, JSONException {
        if (shown == null || request.getLong("screen") != shownId) {
            throw new Refusal("unknown_screen", "the input is not aimed at the last screen");
        }
        Screen now = check.confirm(shown, finder);
        checkNotLate();
        return now;
    }

    private void checkNotLate() throws Refusal {
        if (SystemClock.uptimeMillis() - requestedAt > INPUT_WITHIN_MS) {
            throw new Refusal("unreadable", "checking the target took too long");
        }
    }

    private void settle(Screen before, long reactMs, long limitMs)
            throws Refusal, IOException, InterruptedException, JSONException {
        Settler.Settled settled = settler.settle(before, reactMs, limitMs);
        show(settled.screen, reply().put("at_rest", settled.atRest));
    }

    private void show(Screen screen, JSONObject reply) throws IOException, JSONException {
        JSONArray windows = new JSONArray();
        for (Window window : screen.windows) {
            windows.put(window.toJson());
        }
        JSONObject json = new JSONObject().put("windows", windows);
        json.put("toasts", automation.events.toastsSince(requestedAt));
        try {
            json.put("window_manager", WindowManagerDump.read());
        } catch (Exception | LinkageError unavailable) {
            // The host then asks the window manager itself.
        }
        shown = screen;
        shownId = requestId;
        frames.write(reply.put("screen", json));
    }
}
