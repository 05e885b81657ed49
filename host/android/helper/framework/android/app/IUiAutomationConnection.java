package android.app;

import android.os.Binder;

public interface IUiAutomationConnection {
    abstract class Stub extends Binder implements IUiAutomationConnection {}
}
