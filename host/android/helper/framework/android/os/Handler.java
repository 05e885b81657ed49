package android.os;

import java.util.Objects;

public class Handler {
    private final Looper looper;

    public Handler(Looper looper) {
        this.looper = Objects.requireNonNull(looper, "A handler needs a looper");
    }

    public final boolean post(Runnable task) {
        return looper.tasks.add(task);
    }
}
