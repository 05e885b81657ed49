package org.json;

public class JSONArray {
    public JSONArray() {}

    public native JSONArray put(boolean value);

    public native JSONArray put(double value) throws JSONException;

    public native JSONArray put(int value);

    public native JSONArray put(long value);

    public native JSONArray put(Object value);

    public native int length();

    public native int getInt(int index) throws JSONException;

    public native JSONArray getJSONArray(int index) throws JSONException;

    @Override
    public native String toString();
}
