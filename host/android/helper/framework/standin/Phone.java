package standin;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.json.JSONObject;

/** The connection to thenar's virtual phone, which answers a line of JSON with a line of JSON. */
public final class Phone {
    /** A shell reports this status for a process that was killed. */
    public static final int KILLED = 137;

    private static Socket socket;
    private static BufferedReader replies;

    private Phone() {}

    public static JSONObject call(String name) {
        return call(name, new JSONObject());
    }

    public static synchronized JSONObject call(String name, JSONObject arguments) {
        try {
            if (socket == null) {
                open();
            }
            String line = arguments.put("call", name) + "\n";
            socket.getOutputStream().write(line.getBytes(StandardCharsets.UTF_8));
            String reply = replies.readLine();
            if (reply == null) {
                throw new IOException("the virtual phone closed the connection");
            }
            return new JSONObject(reply);
        } catch (IOException gone) {
            // No process outlives its phone, so a test that has ended leaves none behind.
            Runtime.getRuntime().halt(KILLED);
            throw new UncheckedIOException(gone);
        }
    }

    public static JSONObject callWithText(String name, String text) {
        return call(name, new JSONObject().put("text", text));
    }

    /** Adds a line to the phone's log, where a test can see what has no other visible effect. */
    public static void note(String text) {
        callWithText("note", text);
    }

    private static void open() throws IOException {
        socket = new Socket("127.0.0.1", Integer.parseInt(Device.property("phone.port")));
        socket.setTcpNoDelay(true);
        replies = new BufferedReader(
                new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
    }
}
