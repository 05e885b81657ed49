package android.app;

import standin.Device;
import standin.Quirk;

public class ActivityManager {
    private static final int FIRST_SECONDARY_USER = 10;

    public static int getCurrentUser() {
        return Device.has(Quirk.SECOND_USER) ? FIRST_SECONDARY_USER : 0;
    }
}
