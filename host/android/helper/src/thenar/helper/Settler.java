package thenar.helper;

import android.os.SystemClock;

/** Waits for the screen to come to rest. */
final class Settler {
    /** A view that keeps changing sends an event every 100 ms, so a shorter pause means nothing. */
    static final long QUIET_MS = 120;
    /** While events keep coming, screens are compared this often, in case only numbers change. */
    private static final long COMPARE_MS = 250;

    /** The screen when the wait ended. */
    static final class Settled {
        final Screen screen;
        final boolean atRest;

        Settled(Screen screen, boolean atRest) {
            this.screen = screen;
            this.atRest = atRest;
        }
    }

    private final Automation automation;
    private final ScreenReader reader;

    Settler(Automation automation, ScreenReader reader) {
        this.automation = automation;
        this.reader = reader;
    }

    /** Waits up to reactMs for the screen to differ from before, and up to limitMs in all. */
    Settled settle(Screen before, long reactMs, long limitMs)
            throws Refusal, InterruptedException {
        Events events = automation.events;
        long start = SystemClock.uptimeMillis();
        long deadline = start + limitMs;
        long reactsBy = Math.min(start + reactMs, deadline);
        String lastLayout = null;
        while (true) {
            long nextComparison = Math.min(SystemClock.uptimeMillis() + COMPARE_MS, deadline);
            boolean wasQuiet = events.awaitQuiet(QUIET_MS, start, nextComparison);
            long seen = events.count();
            automation.awaitWindowAnimations();
            Screen screen = reader.read();
            String layout = screen.layout();
            boolean isSteady = wasQuiet && events.count() == seen || layout.equals(lastLayout);
            lastLayout = layout;

            long now = SystemClock.uptimeMillis();
            boolean mayStillReact = now < reactsBy && before != null && !screen.differsFrom(before);
            if (isSteady && !mayStillReact && !screen.isLoading()) {
                return new Settled(screen, true);
            }
            if (now >= deadline) {
                return new Settled(screen, false);
            }
            if (isSteady) {
                events.awaitMoreThan(seen, mayStillReact ? reactsBy : deadline);
                lastLayout = null;
            }
        }
    }
}
