package standin;

import java.io.FileDescriptor;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;

/** A kernel pipe. A writer waits while it is full, and it ends once every writer has closed it. */
public final class Pipe {
    /** Linux gives as little as one page, which even the virtual phone's dumps can fill. */
    private static final int CAPACITY = 4096;
    private static final Map<FileDescriptor, Pipe> BY_WRITING_END =
            Collections.synchronizedMap(new WeakHashMap<>());

    public final FileDescriptor readingEnd = new FileDescriptor();
    private final ByteBuffer buffer = ByteBuffer.allocate(CAPACITY);
    private int writers;
    private boolean hasReader = true;

    public static Pipe ofWritingEnd(FileDescriptor end) {
        return Objects.requireNonNull(BY_WRITING_END.get(end), "Bad file descriptor");
    }

    public synchronized FileDescriptor openWritingEnd() {
        FileDescriptor end = new FileDescriptor();
        BY_WRITING_END.put(end, this);
        writers++;
        return end;
    }

    public synchronized void close(FileDescriptor end) {
        if (end == readingEnd) {
            hasReader = false;
        } else if (BY_WRITING_END.remove(end) != null) {
            writers--;
        }
        notifyAll();
    }

    public synchronized void write(byte[] bytes) throws IOException {
        int written = 0;
        while (written < bytes.length) {
            if (!hasReader) {
                throw new IOException("Broken pipe");
            }
            if (buffer.hasRemaining()) {
                int length = Math.min(buffer.remaining(), bytes.length - written);
                buffer.put(bytes, written, length);
                written += length;
                notifyAll();
            } else {
                awaitOtherEnd();
            }
        }
    }

    public synchronized int read(byte[] bytes, int offset, int limit) throws IOException {
        if (!hasReader) {
            throw new IOException("Stream closed");
        }
        while (buffer.position() == 0) {
            if (writers == 0) {
                return -1;
            }
            awaitOtherEnd();
        }
        buffer.flip();
        int length = Math.min(limit, buffer.remaining());
        buffer.get(bytes, offset, length).compact();
        notifyAll();
        return length;
    }

    private void awaitOtherEnd() throws InterruptedIOException {
        try {
            wait();
        } catch (InterruptedException interrupted) {
            throw new InterruptedIOException();
        }
    }
}
