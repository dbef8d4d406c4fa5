package common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;

/** Calls to loopback, past any proxy. */
public final class Http {
    private Http() {}

    /** Returns the answer's body, and fails unless its status is one of success. */
    public static String call(String method, String url, String body) {
        try {
            return exchange(method, url, body);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static String exchange(String method, String url, String body) throws IOException {
        var connection = (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        connection.setRequestMethod(method);
        connection.setRequestProperty("Content-Type", "application/json");
        connection.setRequestProperty("Accept", "*/*");
        if (!"GET".equals(method)) {
            connection.setDoOutput(true);
            try (OutputStream request = connection.getOutputStream()) {
                request.write(body.getBytes(UTF_8));
            }
        }
        boolean failed = connection.getResponseCode() >= HttpURLConnection.HTTP_BAD_REQUEST;
        try (InputStream response = failed ? connection.getErrorStream() : connection.getInputStream()) {
            String text = new String(response.readAllBytes(), UTF_8);
            if (failed) {
                throw new IOException(method + " " + url + " failed: " + text);
            }
            return text;
        }
    }
}
