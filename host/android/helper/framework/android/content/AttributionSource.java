package android.content;

import android.os.Parcelable;
import standin.Device;

public final class AttributionSource implements Parcelable {
    static {
        Device.classSince(31, "AttributionSource");
    }

    public static final class Builder {
        static {
            Device.classSince(31, "AttributionSource.Builder");
        }

        public Builder(int uid) {}

        public Builder setPackageName(String packageName) {
            return this;
        }

        public AttributionSource build() {
            return new AttributionSource();
        }
    }

    private AttributionSource() {}
}
