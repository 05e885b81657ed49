package standin;

import java.io.FileNotFoundException;
import java.util.Objects;
import java.util.Set;

/** The kind of phone that is played: its version, its quirks, and the user of this process. */
public final class Device {
    public static final int API = Integer.parseInt(property("android.api"));
    public static final int ROOT_UID = 0;
    public static final int SHELL_UID = 2000;

    private static final Set<Quirk> QUIRKS = Quirk.parse(System.getProperty("android.quirks", ""));
    private static volatile int uid = has(Quirk.ROOT) ? ROOT_UID : SHELL_UID;

    private Device() {}

    static String property(String name) {
        return Objects.requireNonNull(System.getProperty(name), "Start Java with -D" + name);
    }

    public static boolean has(Quirk quirk) {
        return QUIRKS.contains(quirk);
    }

    public static int uid() {
        return uid;
    }

    public static void setUid(int newUid) {
        uid = newUid;
    }

    /** One set of classes plays every version, so a method that came later begins with this. */
    public static void methodSince(int api, String name) {
        if (API < api) {
            throw new NoSuchMethodError("No method " + name + " on API " + API);
        }
    }

    /** A class that came later calls this as it is initialised, which Class.forName does too. */
    public static int classSince(int api, String name) {
        if (API < api) {
            throw new NoClassDefFoundError("No class " + name + " on API " + API);
        }
        return api;
    }

    /** MIUI prints this whenever it loads resources and misses a file of its own. */
    public static void printVendorNoise() {
        if (has(Quirk.MIUI)) {
            String file = "/data/system/theme_config/theme_compatibility.xml";
            new FileNotFoundException(file + ": open failed: ENOENT")
                    .printStackTrace(System.out);
            System.out.flush();
        }
    }
}
