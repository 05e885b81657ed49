package android.os;

import standin.Device;

public class Build {
    public static class VERSION {
        public static final int SDK_INT = Device.API;
    }
}
