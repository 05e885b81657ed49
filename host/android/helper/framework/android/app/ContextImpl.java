package android.app;

import android.content.AttributionSource;
import android.content.ClipboardManager;
import android.content.Context;
import android.content.pm.PackageManager;
import standin.Device;
import standin.Quirk;

/** The system's context. Its services call Android in the name of the package "android". */
class ContextImpl extends Context {
    private final ClipboardManager clipboard = new ClipboardManager(this);

    @Override
    public String getPackageName() {
        return "android";
    }

    @Override
    public String getOpPackageName() {
        return "android";
    }

    @Override
    public AttributionSource getAttributionSource() {
        Device.methodSince(31, "Context.getAttributionSource");
        return new AttributionSource.Builder(Device.uid()).setPackageName("android").build();
    }

    @Override
    public int getDeviceId() {
        Device.methodSince(34, "Context.getDeviceId");
        return 0;
    }

    @Override
    public Context getApplicationContext() {
        return null;
    }

    @Override
    public PackageManager getPackageManager() {
        return new ApplicationPackageManager();
    }

    @Override
    public Object getSystemService(String name) {
        if (CLIPBOARD_SERVICE.equals(name) && !Device.has(Quirk.NO_CLIPBOARD)) {
            return clipboard;
        }
        return null;
    }
}
