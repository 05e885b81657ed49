package android.graphics;

import android.os.Parcelable;

/** The right and bottom sides lie just outside it. */
public final class Rect implements Parcelable {
    public int left;
    public int top;
    public int right;
    public int bottom;

    public Rect() {}

    public Rect(int left, int top, int right, int bottom) {
        this.left = left;
        this.top = top;
        this.right = right;
        this.bottom = bottom;
    }

    public static boolean intersects(Rect one, Rect other) {
        boolean shareColumns = one.left < other.right && other.left < one.right;
        boolean shareRows = one.top < other.bottom && other.top < one.bottom;
        return shareColumns && shareRows;
    }

    public void set(Rect source) {
        left = source.left;
        top = source.top;
        right = source.right;
        bottom = source.bottom;
    }

    public int width() {
        return right - left;
    }

    public int height() {
        return bottom - top;
    }

    public boolean isEmpty() {
        return right <= left || bottom <= top;
    }

    public boolean contains(int x, int y) {
        return left <= x && x < right && top <= y && y < bottom;
    }

    public boolean contains(Rect inner) {
        boolean hasColumns = left <= inner.left && inner.right <= right;
        boolean hasRows = top <= inner.top && inner.bottom <= bottom;
        return !isEmpty() && hasColumns && hasRows;
    }
}
