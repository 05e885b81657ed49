package android.app;

import java.util.Objects;
import standin.Device;

class ConfigurationController {
    static {
        Device.classSince(31, "ConfigurationController");
    }

    ConfigurationController(ActivityThreadInternal thread) {
        Objects.requireNonNull(thread);
    }
}
