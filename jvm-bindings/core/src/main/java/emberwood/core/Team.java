package emberwood.core;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;

/**
 * One worker's connections to the others of a fit. Every worker calls {@link #listen}, learns the addresses of all, and
 * calls {@link #join}. Peers prove the secret, and all traffic is encrypted.
 */
public final class Team implements AutoCloseable {
    public static final int SECRET_BYTES = 32;

    private final long handle;

    private Team(long handle) {
        this.handle = handle;
    }

    /**
     * Binds {@code host} alone, on the first free port from {@code firstPort} to {@code lastPort}; 0 and 0 mean any.
     *
     * @param secret {@link #SECRET_BYTES} random bytes that only this team's workers have; a retry needs new ones
     * @param timeout how long a peer may take to join, and how long it may be dead or frozen; a busy one is waited for
     */
    public static Team listen(String host, int firstPort, int lastPort, byte[] secret, Duration timeout) {
        NativeLibrary.load();
        return new Team(Native.teamListen(resolve(host), firstPort, lastPort, secret, timeout.toMillis()));
    }

    public int port() {
        return Native.teamPort(handle);
    }

    /**
     * Waits until this worker is connected to all the others, which must be listening already.
     *
     * @param workers every worker's address, by rank
     * @throws PeerException if one cannot be reached in time, or the team is aborted
     */
    public void join(int rank, List<InetSocketAddress> workers) {
        String[] hosts = workers.stream().map(Team::addressOf).toArray(String[]::new);
        int[] ports = workers.stream().mapToInt(InetSocketAddress::getPort).toArray();
        Native.teamJoin(handle, rank, hosts, ports);
    }

    /**
     * Fails every worker's waiting and later steps with a {@link PeerException}, which gives this reason unless there was
     * an earlier one. Peers hear of it only through {@link #join}, so join before doing what may fail. Any thread may
     * call it, even after {@link #close}, and it does not wait.
     */
    public void abort(String reason) {
        Native.teamAbort(handle, String.valueOf(reason));
    }

    /** The round trips that this worker has made. */
    public long exchanges() {
        return Native.teamExchanges(handle);
    }

    /** The bytes of this worker's messages to the others. */
    public long bytesSent() {
        return Native.teamBytesSent(handle);
    }

    /**
     * Releases the sockets as soon as the peers have read what was sent to them. A frozen peer is given the timeout, or
     * five seconds if the team has failed or was aborted.
     */
    @Override
    public void close() {
        Native.teamLeave(handle);
        Native.close(handle);
    }

    long handle() {
        return handle;
    }

    private static String addressOf(InetSocketAddress worker) {
        return worker.isUnresolved()
                ? resolve(worker.getHostString())
                : worker.getAddress().getHostAddress();
    }

    /** Names are resolved by the JVM, so that they mean what they do to its other sockets. */
    private static String resolve(String host) {
        try {
            return InetAddress.getByName(host).getHostAddress();
        } catch (UnknownHostException error) {
            throw new PeerException("cannot find the address of worker host '" + host + "': " + error.getMessage());
        }
    }
}
