package android.os;

import standin.WindowService;

public final class ServiceManager {
    private ServiceManager() {}

    public static IBinder getService(String name) {
        return "window".equals(name) ? new WindowService() : null;
    }
}
