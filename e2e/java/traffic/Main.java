package traffic;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;

/** Runs producers, consumers and readers on the orders of {@code e2e/src/traffic}, and judges nothing itself. */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws IOException {
        try (ServerSocket listener = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
            System.out.println("listening on " + listener.getLocalPort());
            while (true) {
                new Thread(new Session(listener.accept())).start();
            }
        }
    }
}
