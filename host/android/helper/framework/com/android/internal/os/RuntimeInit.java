package com.android.internal.os;

import android.os.SystemClock;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import standin.Device;
import standin.Phone;

/** Starts a class's main method as app_process does. */
public final class RuntimeInit {
    private RuntimeInit() {}

    public static void main(String[] arguments) throws ReflectiveOperationException {
        Device.printVendorNoise();
        Method main = Class.forName(arguments[0]).getMethod("main", String[].class);
        Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
        ThreadGroup process = new ProcessThreads();
        new Thread(process, () -> run(main, rest), "main").start();
        // The framework's own threads keep a process alive after its main method has returned.
        SystemClock.sleep(Integer.MAX_VALUE);
    }

    private static void run(Method main, Object arguments) {
        Thread thread = Thread.currentThread();
        try {
            main.invoke(null, arguments);
        } catch (InvocationTargetException thrown) {
            thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown.getCause());
        } catch (IllegalAccessException notPublic) {
            throw new IllegalArgumentException(notPublic);
        }
    }

    /** Every thread that the program starts inherits this group. */
    private static final class ProcessThreads extends ThreadGroup {
        ProcessThreads() {
            super("app_process");
        }

        /** From API 26 the error is logged first, even if the program has a handler of its own. */
        @Override
        public void uncaughtException(Thread thread, Throwable error) {
            Thread.UncaughtExceptionHandler handler = Thread.getDefaultUncaughtExceptionHandler();
            if (handler == null || Device.API >= 26) {
                Phone.note("logcat " + error);
            }
            if (handler == null) {
                Runtime.getRuntime().halt(Phone.KILLED);
            } else {
                handler.uncaughtException(thread, error);
            }
        }
    }
}
