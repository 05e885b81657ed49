package android.os;

import java.io.FileDescriptor;

public interface IBinder {
    void dumpAsync(FileDescriptor target, String[] arguments) throws RemoteException;
}
