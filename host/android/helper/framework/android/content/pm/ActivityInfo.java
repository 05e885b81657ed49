package android.content.pm;

import android.os.Parcelable;

public class ActivityInfo extends ComponentInfo implements Parcelable {}
