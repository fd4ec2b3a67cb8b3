package emberwood.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class TeamTest {
    private static final String LOOPBACK = "127.0.0.1";
    private static final byte[] SECRET = new byte[Team.SECRET_BYTES];
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    @AfterEach
    void nothingIsLeftOpen() {
        assertEquals(0, NativeLibrary.openHandles());
    }

    @Test
    void workersJoinByName() throws Exception {
        joinTwo("localhost");
    }

    @Test
    void workersJoinOverIpv6() throws Exception {
        assumeTrue(NetworkInterface.getByInetAddress(InetAddress.getByName("::1")) != null);
        joinTwo("[::1]");
    }

    @Test
    void anAbortWakesAJoinAndIsWhatAPeerReports() {
        try (Team first = listen(LOOPBACK);
                Team second = listen(LOOPBACK);
                Team absent = listen(LOOPBACK)) {
            List<InetSocketAddress> workers = addresses(LOOPBACK, first, second, absent);
            CompletableFuture<Void> joining = CompletableFuture.runAsync(() -> first.join(0, workers));
            first.abort("the job was cancelled");
            Throwable own = assertThrows(ExecutionException.class, () -> joining.get(1, TimeUnit.MINUTES));
            assertInstanceOf(PeerException.class, own.getCause());
            Throwable told = assertThrows(PeerException.class, () -> second.join(1, workers));
            assertTrue(told.getMessage().endsWith(": the job was cancelled"), told.getMessage());
        }
    }

    @Test
    void closingFreesThePortAndOnlyAbortWorksAfterwards() {
        Team team = listen(LOOPBACK);
        int port = team.port();
        assertThrows(PeerException.class, () -> Team.listen(LOOPBACK, port, port, SECRET, TIMEOUT));
        team.close();
        team.close();
        team.abort("too late");
        assertThrows(IllegalStateException.class, team::port);
        try (Team next = Team.listen(LOOPBACK, port, port, SECRET, TIMEOUT)) {
            assertEquals(port, next.port());
        }
    }

    @Test
    void badSettingsAreRefused() {
        assertThrows(ParameterException.class, () -> Team.listen(LOOPBACK, 1, 70_000, SECRET, TIMEOUT));
        assertThrows(ParameterException.class, () -> Team.listen(LOOPBACK, 0, 0, new byte[16], TIMEOUT));
        assertThrows(ParameterException.class, () -> Team.listen(LOOPBACK, 0, 0, SECRET, TIMEOUT.negated()));
        try (Team team = listen(LOOPBACK)) {
            assertThrows(ParameterException.class, () -> team.join(-1, addresses(LOOPBACK, team)));
        }
    }

    private static void joinTwo(String host) throws Exception {
        try (Team first = listen(host);
                Team second = listen(host)) {
            List<InetSocketAddress> workers = addresses(host, first, second);
            CompletableFuture<Void> joining = CompletableFuture.runAsync(() -> first.join(0, workers));
            second.join(1, workers);
            joining.get(1, TimeUnit.MINUTES);
            assertEquals(0, second.exchanges());
            assertEquals(0, second.bytesSent());
        }
    }

    private static Team listen(String host) {
        return Team.listen(host, 0, 0, SECRET, TIMEOUT);
    }

    private static List<InetSocketAddress> addresses(String host, Team... teams) {
        return Stream.of(teams)
                .map(team -> InetSocketAddress.createUnresolved(host, team.port()))
                .toList();
    }
}
