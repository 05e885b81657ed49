package android.view;

import standin.Device;

public final class MotionEvent extends InputEvent {
    public static final int ACTION_DOWN = 0;
    public static final int ACTION_UP = 1;
    public static final int ACTION_MOVE = 2;
    public static final int ACTION_CANCEL = 3;
    public static final int ACTION_POINTER_DOWN = 5;
    public static final int ACTION_POINTER_UP = 6;
    public static final int ACTION_MASK = 0xFF;
    public static final int ACTION_POINTER_INDEX_SHIFT = 8;
    public static final int TOOL_TYPE_FINGER = 1;

    public static final class PointerProperties {
        public int id = -1;
        public int toolType;
    }

    public static final class PointerCoords {
        public float x;
        public float y;
        public float pressure;
        public float size;
    }

    private long downTime;
    private long eventTime;
    private int action;
    private int source;
    private int displayId;
    private int[] ids;
    private float[] xs;
    private float[] ys;

    private MotionEvent() {}

    public static MotionEvent obtain(long downTime, long eventTime, int action, int pointerCount,
            PointerProperties[] properties, PointerCoords[] places, int metaState, int buttonState,
            float xPrecision, float yPrecision, int deviceId, int edgeFlags, int source,
            int flags) {
        if (pointerCount < 1 || properties.length < pointerCount || places.length < pointerCount) {
            throw new IllegalArgumentException("The arrays do not fit the number of pointers");
        }
        MotionEvent event = new MotionEvent();
        event.downTime = downTime;
        event.eventTime = eventTime;
        event.action = action;
        event.source = source;
        event.ids = new int[pointerCount];
        event.xs = new float[pointerCount];
        event.ys = new float[pointerCount];
        for (int index = 0; index < pointerCount; index++) {
            event.ids[index] = properties[index].id;
            event.xs[index] = places[index].x;
            event.ys[index] = places[index].y;
        }
        return event;
    }

    public long getDownTime() {
        return downTime;
    }

    @Override
    public long getEventTime() {
        return eventTime;
    }

    public int getActionMasked() {
        return action & ACTION_MASK;
    }

    public int getActionIndex() {
        return action >> ACTION_POINTER_INDEX_SHIFT & 0xFF;
    }

    @Override
    public int getSource() {
        return source;
    }

    /** Android has this from API 29. The stand-in's dispatcher calls it on every version. */
    public int getDisplayId() {
        return displayId;
    }

    public void setDisplayId(int newDisplayId) {
        Device.methodSince(29, "MotionEvent.setDisplayId");
        displayId = newDisplayId;
    }

    public int getPointerCount() {
        return ids.length;
    }

    public int getPointerId(int index) {
        return ids[index];
    }

    public float getX(int index) {
        return xs[index];
    }

    public float getY(int index) {
        return ys[index];
    }
}
