package android.os;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

public final class Looper {
    private static final ThreadLocal<Looper> OF_THREAD = new ThreadLocal<>();
    private static Looper main;

    final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();

    private Looper() {}

    public static void prepare() {
        if (myLooper() != null) {
            throw new RuntimeException("This thread has a looper already");
        }
        OF_THREAD.set(new Looper());
    }

    public static synchronized void prepareMainLooper() {
        prepare();
        if (main != null) {
            throw new IllegalStateException("There is a main looper already");
        }
        main = myLooper();
    }

    public static synchronized Looper getMainLooper() {
        return main;
    }

    public static Looper myLooper() {
        return OF_THREAD.get();
    }

    public static void loop() {
        Looper looper = myLooper();
        if (looper == null) {
            throw new RuntimeException("This thread has no looper");
        }
        while (true) {
            try {
                looper.tasks.take().run();
            } catch (InterruptedException ignored) {
                // Android's looper waits in native code, where an interrupt does not reach it.
            }
        }
    }
}
