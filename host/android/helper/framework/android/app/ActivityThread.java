package android.app;

import android.content.pm.ApplicationInfo;
import android.os.Handler;
import android.os.Looper;
import java.util.Objects;
import standin.Device;
import standin.Quirk;

/** Its fields have Android's names and access, because they are set by reflection. */
public final class ActivityThread extends ClientTransactionHandler
        implements ActivityThreadInternal {
    private static volatile ActivityThread sCurrentActivityThread;

    static final class AppBindData {
        ApplicationInfo appInfo;
    }

    /** This is why only a thread with a looper can make an activity thread. */
    final Handler mH = new Handler(Looper.myLooper());
    boolean mSystemThread;
    AppBindData mBoundApplication;
    Application mInitialApplication;
    /** Before API 31 there is no such field, and nothing can be made that could be put in it. */
    private ConfigurationController mConfigurationController;
    private ContextImpl mSystemContext;

    ActivityThread() {
        if (Device.has(Quirk.NO_CONTEXT)) {
            throw new IllegalStateException("This phone makes no activity thread for the shell");
        }
    }

    public static ActivityThread currentActivityThread() {
        return sCurrentActivityThread;
    }

    public synchronized ContextImpl getSystemContext() {
        if (mSystemContext == null) {
            Device.printVendorNoise();
            mSystemContext = new ContextImpl();
        }
        return mSystemContext;
    }

    void requireConfigurationController() {
        Objects.requireNonNull(mConfigurationController, "There is no configuration controller");
    }
}
