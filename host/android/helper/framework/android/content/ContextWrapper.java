package android.content;

import android.content.pm.PackageManager;

public class ContextWrapper extends Context {
    Context mBase;

    public ContextWrapper(Context base) {
        mBase = base;
    }

    @Override
    public String getPackageName() {
        return mBase.getPackageName();
    }

    @Override
    public String getOpPackageName() {
        return mBase.getOpPackageName();
    }

    @Override
    public AttributionSource getAttributionSource() {
        return mBase.getAttributionSource();
    }

    @Override
    public int getDeviceId() {
        return mBase.getDeviceId();
    }

    @Override
    public Context getApplicationContext() {
        return mBase.getApplicationContext();
    }

    @Override
    public PackageManager getPackageManager() {
        return mBase.getPackageManager();
    }

    @Override
    public Object getSystemService(String name) {
        return mBase.getSystemService(name);
    }
}
