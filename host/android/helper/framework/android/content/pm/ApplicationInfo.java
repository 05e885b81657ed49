package android.content.pm;

import android.os.Parcelable;

public class ApplicationInfo extends PackageItemInfo implements Parcelable {}
