package android.app;

import standin.Device;

interface ActivityThreadInternal {
    int SINCE = Device.classSince(31, "ActivityThreadInternal");
}
