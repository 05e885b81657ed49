package org.json;

public class JSONObject {
    public JSONObject() {}

    public JSONObject(String json) throws JSONException {}

    public native JSONObject put(String name, boolean value) throws JSONException;

    public native JSONObject put(String name, double value) throws JSONException;

    public native JSONObject put(String name, int value) throws JSONException;

    public native JSONObject put(String name, long value) throws JSONException;

    public native JSONObject put(String name, Object value) throws JSONException;

    public native boolean has(String name);

    public native boolean getBoolean(String name) throws JSONException;

    public native double getDouble(String name) throws JSONException;

    public native int getInt(String name) throws JSONException;

    public native long getLong(String name) throws JSONException;

    public native String getString(String name) throws JSONException;

    public native JSONArray getJSONArray(String name) throws JSONException;

    @Override
    public native String toString();
}
