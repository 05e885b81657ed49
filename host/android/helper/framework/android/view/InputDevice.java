package android.view;

import android.os.Parcelable;

public final class InputDevice implements Parcelable {
    public static final int SOURCE_KEYBOARD = 0x0101;
    public static final int SOURCE_TOUCHSCREEN = 0x1002;

    private InputDevice() {}
}
