package android.system;

import standin.Device;

public final class Os {
    private static final int EPERM = 1;

    private Os() {}

    public static int getuid() {
        return Device.uid();
    }

    public static void setuid(int uid) throws ErrnoException {
        if (getuid() != Device.ROOT_UID && getuid() != uid) {
            throw new ErrnoException("setuid", EPERM);
        }
        Device.setUid(uid);
    }
}
