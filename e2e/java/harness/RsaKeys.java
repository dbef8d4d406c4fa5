package harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Base64;

/** A pair of keys, as the data URLs that the client's key reader takes. */
public record RsaKeys(String publicUrl, String privateUrl) {
    /** The client reads only PKCS #1, which is what the JDK's PKCS #8 has after this header. */
    private static final int PKCS8_HEADER_BYTES = 26;

    public static RsaKeys generate() throws NoSuchAlgorithmException {
        KeyPair keys = KeyPairGenerator.getInstance("RSA").generateKeyPair();
        byte[] wrapped = keys.getPrivate().getEncoded();
        byte[] bare = Arrays.copyOfRange(wrapped, PKCS8_HEADER_BYTES, wrapped.length);
        return new RsaKeys(dataUrl("PUBLIC KEY", keys.getPublic().getEncoded()), dataUrl("RSA PRIVATE KEY", bare));
    }

    private static String dataUrl(String label, byte[] key) {
        String body = Base64.getMimeEncoder().encodeToString(key);
        String pem = "-----BEGIN %s-----\n%s\n-----END %s-----\n".formatted(label, body, label);
        return "data:application/x-pem-file;base64," + Base64.getEncoder().encodeToString(pem.getBytes(UTF_8));
    }
}
