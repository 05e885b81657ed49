package android.os;

public final class Bundle extends BaseBundle implements Parcelable {
    public void putFloat(String key, float value) {
        values.put(key, value);
    }

    /** A value of another type counts as none. */
    public float getFloat(String key) {
        Object value = values.get(key);
        return value instanceof Float ? (Float) value : 0;
    }

    public void putCharSequence(String key, CharSequence value) {
        values.put(key, value);
    }

    public CharSequence getCharSequence(String key) {
        return (CharSequence) values.get(key);
    }
}
