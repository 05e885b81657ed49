package android.os;

import java.io.FileDescriptor;

public class Binder implements IBinder {
    @Override
    public void dumpAsync(FileDescriptor target, String[] arguments) {}
}
