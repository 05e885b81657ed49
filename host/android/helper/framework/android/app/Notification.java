package android.app;

import android.os.Parcelable;

public class Notification implements Parcelable {}
