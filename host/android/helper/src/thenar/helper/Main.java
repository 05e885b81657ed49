package thenar.helper;

import android.os.Build;
import android.os.Looper;
import android.system.ErrnoException;
import android.system.Os;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.json.JSONException;
import org.json.JSONObject;

/** The process that app_process starts. It serves its standard input until that ends. */
public final class Main {
    private static final int PROTOCOL = 1;
    static final int SHELL_UID = 2000;

    private Main() {}

    public static void main(String[] arguments) throws ErrnoException {
        final Frames frames = new Frames(
                new FileInputStream(FileDescriptor.in), new FileOutputStream(FileDescriptor.out));
        silenceOtherOutput();
        // After "adb root", the clipboard refuses a caller that is not the shell.
        if (Os.getuid() == 0) {
            Os.setuid(SHELL_UID);
        }
        // From Android 15, connecting needs a main looper, and events arrive on it.
        Looper.prepareMainLooper();
        final ShellContext context = createContext();
        final BlockingQueue<byte[]> requests = new LinkedBlockingQueue<>(16);

        new Thread("requests") {
            @Override
            public void run() {
                receive(frames, requests);
            }
        }.start();
        new Thread("work") {
            @Override
            public void run() {
                try {
                    serve(frames, requests, context);
                } catch (IOException | InterruptedException | JSONException ended) {
                    exit(1);
                }
            }
        }.start();
        Looper.loop();
    }

    /** Vendors' code prints into the stream. Only an error that ends the process may be printed. */
    private static void silenceOtherOutput() {
        PrintStream nowhere = new PrintStream(new OutputStream() {
            @Override
            public void write(int ignored) {}
        });
        // It stays open for as long as the process lives.
        @SuppressWarnings("resource")
        final PrintStream errors = new PrintStream(new FileOutputStream(FileDescriptor.err), true);
        System.setOut(nowhere);
        System.setErr(nowhere);
        Thread.setDefaultUncaughtExceptionHandler(new Thread.UncaughtExceptionHandler() {
            @Override
            public void uncaughtException(Thread thread, Throwable error) {
                errors.println(Refusal.describe(error));
                exit(1);
            }
        });
    }

    /** Only the clipboard and apps' labels need a context, so the rest works with null. */
    private static ShellContext createContext() {
        try {
            return ShellContext.create();
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unavailable) {
            return null;
        }
    }

    /** It has a thread of its own, so that the process ends even while a request hangs. */
    private static void receive(Frames frames, BlockingQueue<byte[]> requests) {
        try {
            for (byte[] request = frames.read(); request != null; request = frames.read()) {
                requests.add(request);
            }
            exit(0);
        } catch (IOException broken) {
            exit(2);
        }
    }

    private static void serve(Frames frames, BlockingQueue<byte[]> requests, ShellContext context)
            throws IOException, InterruptedException, JSONException {
        JSONObject greeting = new JSONObject().put("id", 0).put("protocol", PROTOCOL);
        Automation automation;
        try {
            automation = Automation.connect();
        } catch (RuntimeException | LinkageError error) {
            frames.write(greeting.put("error", Refusal.of(error).toJson()));
            exit(1);
            return;
        }
        frames.write(greeting.put("api_level", Build.VERSION.SDK_INT));
        Operations operations = new Operations(frames, automation, context);
        while (true) {
            operations.answer(requests.take());
        }
    }

    /**
     * Ends the process, which frees the connection. It never disconnects first, because that would
     * write the rotation setting.
     */
    private static void exit(int status) {
        Runtime.getRuntime().halt(status);
    }
}
