package android.content;

import android.os.Parcelable;
import android.os.PersistableBundle;

public class ClipDescription implements Parcelable {
    private PersistableBundle extras;

    ClipDescription() {}

    public PersistableBundle getExtras() {
        return extras;
    }

    public void setExtras(PersistableBundle newExtras) {
        extras = newExtras;
    }
}
