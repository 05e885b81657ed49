package thenar.helper;

import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.json.JSONObject;

/** A frame is a mark, the lengths of its JSON and of its attachment, and then those two. */
final class Frames {
    /** No UTF-8 text has its first byte, so it cannot be mistaken for something printed. */
    private static final int MARK = 0xFF54484E;
    private static final int MAX_REQUEST_BYTES = 1 << 20;

    private final DataInputStream in;
    private final DataOutputStream out;

    Frames(InputStream in, OutputStream out) {
        this.in = new DataInputStream(in);
        this.out = new DataOutputStream(new BufferedOutputStream(out, 1 << 16));
    }

    /** Returns the next request's JSON, or null once the stream has ended. */
    byte[] read() throws IOException {
        try {
            int mark = in.readInt();
            int length = in.readInt();
            int attached = in.readInt();
            if (mark != MARK || length < 0 || length > MAX_REQUEST_BYTES || attached != 0) {
                throw new IOException("not a request");
            }
            byte[] json = new byte[length];
            in.readFully(json);
            return json;
        } catch (EOFException ended) {
            return null;
        }
    }

    void write(JSONObject reply) throws IOException {
        write(reply, new byte[0]);
    }

    void write(JSONObject reply, byte[] attachment) throws IOException {
        byte[] json = reply.toString().getBytes(StandardCharsets.UTF_8);
        out.writeInt(MARK);
        out.writeInt(json.length);
        out.writeInt(attachment.length);
        out.write(json);
        out.write(attachment);
        out.flush();
    }
}
