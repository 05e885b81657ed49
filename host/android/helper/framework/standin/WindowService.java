package standin;

import android.os.Binder;
import android.os.SystemClock;
import java.io.FileDescriptor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.json.JSONObject;

/** The window manager, which runs in another process on a phone. */
public final class WindowService extends Binder {
    private static final long MAX_ANIMATION_WAIT_MS = 5_000;
    private static final long POLL_MS = 25;

    public static void awaitAnimations() {
        long deadline = SystemClock.uptimeMillis() + MAX_ANIMATION_WAIT_MS;
        while (SystemClock.uptimeMillis() < deadline) {
            long movingMs = Phone.call("windows").getLong("moving_ms");
            if (movingMs <= 0) {
                return;
            }
            SystemClock.sleep(Math.min(movingMs, POLL_MS));
        }
    }

    /** The service gets its own copy of the descriptor, so the caller has to close the original. */
    @Override
    public void dumpAsync(FileDescriptor target, String[] arguments) {
        Pipe pipe = Pipe.ofWritingEnd(target);
        FileDescriptor copy = pipe.openWritingEnd();
        new Thread(() -> {
            try {
                pipe.write(dumpText(arguments).getBytes(StandardCharsets.UTF_8));
            } catch (IOException readerLeft) {
                // A service does not mind if nobody reads its dump.
            } finally {
                pipe.close(copy);
            }
        }, "window dump").start();
    }

    /** A refusal is written like any dump, and the call itself succeeds. */
    private static String dumpText(String[] arguments) {
        if (Device.has(Quirk.NO_DUMP)) {
            return "Permission Denial: can't dump WindowManager from uid=" + Device.uid() + "\n";
        }
        boolean isWhole = arguments == null || arguments.length == 0;
        JSONObject call = new JSONObject().put("section", isWhole ? JSONObject.NULL : arguments[0]);
        return Phone.call("dump_window", call).getString("text");
    }
}
