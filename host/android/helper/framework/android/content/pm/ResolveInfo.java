package android.content.pm;

import android.os.Parcelable;
import standin.Device;

public class ResolveInfo implements Parcelable {
    public ActivityInfo activityInfo;
    public CharSequence nonLocalizedLabel;

    public CharSequence loadLabel(PackageManager packages) {
        Device.printVendorNoise();
        return nonLocalizedLabel;
    }
}
