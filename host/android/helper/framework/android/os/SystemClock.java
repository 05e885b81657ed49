package android.os;

import java.util.concurrent.TimeUnit;

public final class SystemClock {
    /** The phone has been up for an hour, so a time of 0 or of the wall clock is plainly wrong. */
    private static final long BOOTED_AT_NANOS = System.nanoTime() - TimeUnit.HOURS.toNanos(1);

    private SystemClock() {}

    public static long uptimeMillis() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - BOOTED_AT_NANOS);
    }

    public static void sleep(long ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
