package thenar.helper;

import android.os.IBinder;
import android.os.ParcelFileDescriptor;
import android.os.RemoteException;
import android.os.ServiceManager;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * What the window manager says of itself. Accessibility does not tell the activity, the lock, or
 * the windows that take no touch. The service is asked directly, and no command is run.
 */
final class WindowManagerDump {
    private WindowManagerDump() {}

    /** Returns the whole dump and its section on windows, which alone has their frames. */
    static JSONObject read() throws IOException, RemoteException, JSONException {
        IBinder service = ServiceManager.getService("window");
        JSONObject json = new JSONObject().put("whole", dump(service));
        return json.put("windows", dump(service, "windows"));
    }

    private static String dump(IBinder service, String... arguments)
            throws IOException, RemoteException {
        ParcelFileDescriptor[] pipe = ParcelFileDescriptor.createPipe();
        InputStream in = new ParcelFileDescriptor.AutoCloseInputStream(pipe[0]);
        try {
            // A call that waited for the dump would never end once the pipe was full.
            try {
                service.dumpAsync(pipe[1].getFileDescriptor(), arguments);
            } finally {
                pipe[1].close();
            }
            ByteArrayOutputStream text = new ByteArrayOutputStream();
            byte[] chunk = new byte[1 << 16];
            for (int length = in.read(chunk); length >= 0; length = in.read(chunk)) {
                text.write(chunk, 0, length);
            }
            String dump = text.toString("UTF-8");
            // The call succeeds even if the service refuses, or never gets the pipe.
            if (dump.isEmpty() || dump.startsWith("Permission Denial")) {
                throw new IOException("the window manager gave no dump");
            }
            return dump;
        } finally {
            in.close();
        }
    }
}
