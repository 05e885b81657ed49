package android.view.accessibility;

import android.os.Parcelable;
import java.util.ArrayList;
import java.util.List;

public class AccessibilityRecord {
    private final List<CharSequence> text = new ArrayList<>();
    private CharSequence className;
    private Parcelable data;

    public List<CharSequence> getText() {
        return text;
    }

    public CharSequence getClassName() {
        return className;
    }

    public void setClassName(CharSequence name) {
        className = name;
    }

    public Parcelable getParcelableData() {
        return data;
    }

    public void setParcelableData(Parcelable newData) {
        data = newData;
    }
}
