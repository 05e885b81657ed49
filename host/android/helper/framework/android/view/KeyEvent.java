package android.view;

public class KeyEvent extends InputEvent {
    public static final int ACTION_DOWN = 0;
    public static final int ACTION_UP = 1;
    public static final int KEYCODE_UNKNOWN = 0;
    public static final int KEYCODE_SHIFT_LEFT = 59;
    public static final int KEYCODE_SHIFT_RIGHT = 60;
    public static final int KEYCODE_TAB = 61;
    public static final int KEYCODE_ENTER = 66;
    public static final int KEYCODE_DEL = 67;
    public static final int KEYCODE_FORWARD_DEL = 112;
    public static final int KEYCODE_MOVE_END = 123;
    public static final int KEYCODE_PASTE = 279;
    public static final int META_SHIFT_ON = 0x01;
    public static final int META_SHIFT_LEFT_ON = 0x40;

    private final long downTime;
    private final long eventTime;
    private final int action;
    private final int code;
    private final int metaState;
    private final int source;

    public KeyEvent(long downTime, long eventTime, int action, int code, int repeat, int metaState,
            int deviceId, int scanCode, int flags, int source) {
        this.downTime = downTime;
        this.eventTime = eventTime;
        this.action = action;
        this.code = code;
        this.metaState = metaState;
        this.source = source;
    }

    public final long getDownTime() {
        return downTime;
    }

    @Override
    public final long getEventTime() {
        return eventTime;
    }

    public final int getAction() {
        return action;
    }

    public final int getKeyCode() {
        return code;
    }

    public final int getMetaState() {
        return metaState;
    }

    @Override
    public final int getSource() {
        return source;
    }
}
