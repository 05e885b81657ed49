package android.os;

import java.io.Closeable;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import standin.Pipe;

public class ParcelFileDescriptor implements Parcelable, Closeable {
    /** A JVM cannot give a pipe a descriptor, so this reads past the stream that it extends. */
    public static class AutoCloseInputStream extends FileInputStream {
        private final ParcelFileDescriptor source;

        public AutoCloseInputStream(ParcelFileDescriptor source) {
            super(source.getFileDescriptor());
            this.source = source;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] bytes) throws IOException {
            return read(bytes, 0, bytes.length);
        }

        @Override
        public int read(byte[] bytes, int offset, int limit) throws IOException {
            if (source.end != source.pipe.readingEnd) {
                throw new IOException("Bad file descriptor");
            }
            return source.pipe.read(bytes, offset, limit);
        }

        @Override
        public void close() throws IOException {
            source.close();
        }
    }

    private final Pipe pipe;
    private final FileDescriptor end;

    private ParcelFileDescriptor(Pipe pipe, FileDescriptor end) {
        this.pipe = pipe;
        this.end = end;
    }

    public static ParcelFileDescriptor[] createPipe() throws IOException {
        Pipe pipe = new Pipe();
        return new ParcelFileDescriptor[] {
            new ParcelFileDescriptor(pipe, pipe.readingEnd),
            new ParcelFileDescriptor(pipe, pipe.openWritingEnd()),
        };
    }

    public FileDescriptor getFileDescriptor() {
        return end;
    }

    @Override
    public void close() throws IOException {
        pipe.close(end);
    }
}
