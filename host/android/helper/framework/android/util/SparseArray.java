package android.util;

import java.util.ArrayList;
import java.util.Map;
import java.util.TreeMap;

public class SparseArray<E> {
    private final Map<Integer, E> entries = new TreeMap<>();

    public void put(int key, E value) {
        entries.put(key, value);
    }

    public int size() {
        return entries.size();
    }

    public E valueAt(int index) {
        return new ArrayList<>(entries.values()).get(index);
    }
}
