package thenar.helper;

import android.os.SystemClock;

/** The last look before input is sent. */
final class TargetCheck {
    /** A timer that counts seconds ticks again within this time. */
    private static final long TICK_MS = 1_200;

    private final Automation automation;
    private final ScreenReader reader;

    TargetCheck(Automation automation, ScreenReader reader) {
        this.automation = automation;
        this.reader = reader;
    }

    /** Returns the screen as it is now, if the input would reach there what it would on judged. */
    Screen confirm(Screen judged, Target.Finder finder) throws Refusal, InterruptedException {
        automation.awaitWindowAnimations();
        Screen screen = reader.read();
        Target then = finder.on(judged);
        Target now = finder.on(screen);
        if (!now.hasWindowsOf(then)) {
            throw new Refusal("window_changed", "another window is there now");
        }
        if (now.hasElementOf(then)) {
            return screen;
        }
        // A number that changes once may be a new price. One that runs on is a timer or a counter,
        // beside which nothing could ever be tapped if it had to stand still.
        long deadline = SystemClock.uptimeMillis() + TICK_MS;
        Target later = now;
        while (later.isLike(then) && SystemClock.uptimeMillis() < deadline) {
            Thread.sleep(Settler.QUIET_MS);
            screen = reader.read();
            later = finder.on(screen);
            if (later.isLike(then) && later.changedNumbers(now).equals(now.changedNumbers(then))) {
                return screen;
            }
        }
        throw new Refusal("element_changed", "another element is there now");
    }
}
