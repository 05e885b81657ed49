package android.os;

import java.util.HashMap;
import java.util.Map;

public class BaseBundle {
    final Map<String, Object> values = new HashMap<>();

    public boolean containsKey(String key) {
        return values.containsKey(key);
    }

    public void putBoolean(String key, boolean value) {
        values.put(key, value);
    }

    public boolean getBoolean(String key) {
        return Boolean.TRUE.equals(values.get(key));
    }
}
