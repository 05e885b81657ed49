package android.os;

public final class Bundle extends BaseBundle implements Parcelable {
    public void putCharSequence(String key, CharSequence value) {
        values.put(key, value);
    }

    public CharSequence getCharSequence(String key) {
        return (CharSequence) values.get(key);
    }
}
