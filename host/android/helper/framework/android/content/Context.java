package android.content;

import android.content.pm.PackageManager;

public abstract class Context {
    public static final String CLIPBOARD_SERVICE = "clipboard";

    public abstract String getPackageName();

    public abstract String getOpPackageName();

    public abstract AttributionSource getAttributionSource();

    public abstract int getDeviceId();

    public abstract Context getApplicationContext();

    public abstract PackageManager getPackageManager();

    public abstract Object getSystemService(String name);
}
