package android.graphics;

import android.os.Parcelable;
import java.io.IOException;
import java.io.OutputStream;

public final class Bitmap implements Parcelable {
    public enum CompressFormat { JPEG, PNG }

    private byte[] png;

    /** Android has no such constructor. The virtual phone's pictures are compressed already. */
    public Bitmap(byte[] png) {
        this.png = png;
    }

    public boolean compress(CompressFormat format, int quality, OutputStream out) {
        if (png == null) {
            throw new IllegalStateException("The bitmap has been recycled");
        }
        if (format != CompressFormat.PNG || quality < 0 || quality > 100) {
            throw new IllegalArgumentException("Only PNG is made, with a quality from 0 to 100");
        }
        try {
            out.write(png);
            return true;
        } catch (IOException failed) {
            return false;
        }
    }

    public void recycle() {
        png = null;
    }
}
