package thenar.helper;

import android.app.Application;
import android.content.AttributionSource;
import android.content.Context;
import android.content.ContextWrapper;
import android.content.pm.ApplicationInfo;
import android.os.Build;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;

/** A context in the shell's name, for a process that is no app and so is given none. */
final class ShellContext extends ContextWrapper {
    private static final String SHELL = "com.android.shell";

    private ShellContext(Context system) {
        super(system);
    }

    /** It must be called on a thread that has a looper. */
    static ShellContext create() throws ReflectiveOperationException {
        Class<?> threads = Class.forName("android.app.ActivityThread");
        Object thread = construct(threads);
        field(threads, "sCurrentActivityThread").set(null, thread);
        field(threads, "mSystemThread").set(thread, true);
        if (Build.VERSION.SDK_INT >= 31) {
            addConfigurationController(thread);
        }
        ShellContext context =
                new ShellContext((Context) threads.getMethod("getSystemContext").invoke(thread));
        addApplication(thread, context);
        return context;
    }

    /** Samsung's display code asks for it, even for a screenshot. */
    private static void addConfigurationController(Object thread) {
        try {
            Constructor<?> constructor = Class.forName("android.app.ConfigurationController")
                    .getDeclaredConstructor(Class.forName("android.app.ActivityThreadInternal"));
            constructor.setAccessible(true);
            field(thread.getClass(), "mConfigurationController")
                    .set(thread, constructor.newInstance(thread));
        } catch (ReflectiveOperationException | RuntimeException absent) {
            // Other phones do without it.
        }
    }

    /** Meizu's and Honor's code asks which app it is running in. */
    private static void addApplication(Object thread, Context context) {
        try {
            ApplicationInfo info = new ApplicationInfo();
            info.packageName = SHELL;
            Object bound = construct(Class.forName("android.app.ActivityThread$AppBindData"));
            field(bound.getClass(), "appInfo").set(bound, info);
            field(thread.getClass(), "mBoundApplication").set(thread, bound);
            Application application = new Application();
            field(ContextWrapper.class, "mBase").set(application, context);
            field(thread.getClass(), "mInitialApplication").set(thread, application);
        } catch (ReflectiveOperationException | RuntimeException absent) {
            // Other phones do without it.
        }
    }

    private static Object construct(Class<?> type) throws ReflectiveOperationException {
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }

    private static Field field(Class<?> type, String name) throws NoSuchFieldException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    @Override
    public String getPackageName() {
        return SHELL;
    }

    @Override
    public String getOpPackageName() {
        return SHELL;
    }

    @Override
    public AttributionSource getAttributionSource() {
        return new AttributionSource.Builder(Main.SHELL_UID).setPackageName(SHELL).build();
    }

    @Override
    public int getDeviceId() {
        return 0;
    }

    @Override
    public Context getApplicationContext() {
        return this;
    }

    /** A clipboard calls Android in the name of its context, which would be the system's. */
    @Override
    public Object getSystemService(String name) {
        Object service = super.getSystemService(name);
        if (service != null && (CLIPBOARD_SERVICE.equals(name) || "semclipboard".equals(name))) {
            try {
                field(service.getClass(), "mContext").set(service, this);
            } catch (ReflectiveOperationException absent) {
                return null;
            }
        }
        return service;
    }
}
