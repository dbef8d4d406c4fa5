package kafkasuite.harness;

import common.Control;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.auth.SaslExtensions;
import org.apache.kafka.common.security.auth.SaslExtensionsCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;

/** Client settings for signing in with a token. */
public final class Logins {
    private static final String PLAIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule";
    private static final String BEARER_MODULE = OAuthBearerLoginModule.class.getName();

    private Logins() {}

    public static Map<String, Object> plain(String user, String token) {
        String login = "%s required username=\"%s\" password=\"%s\";".formatted(PLAIN_MODULE, user, token);
        return Map.of("sasl.mechanism", "PLAIN", "sasl.jaas.config", login);
    }

    /** Each sign-in shows a new token, which is good for a few seconds. */
    public static Map<String, Object> plainWithBriefTokens(Control control, String role) {
        String login = "%s required role=\"%s\" control=\"%s\";".formatted(PLAIN_MODULE, role, control.url());
        return Map.of(
                "sasl.mechanism", "PLAIN",
                "sasl.jaas.config", login,
                "sasl.client.callback.handler.class", BriefTokens.class);
    }

    public static Map<String, Object> bearer(String namespace, String token) {
        String login = "%s required namespace=\"%s\" token=\"%s\";".formatted(BEARER_MODULE, namespace, token);
        return Map.of(
                "sasl.mechanism", "OAUTHBEARER",
                "sasl.jaas.config", login,
                "sasl.login.callback.handler.class", GivenToken.class);
    }

    /** Keeps the options of the login that it serves. */
    public abstract static class Handler implements AuthenticateCallbackHandler {
        private Map<String, ?> options;

        @Override
        public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> logins) {
            options = logins.get(0).getOptions();
        }

        @Override
        public void close() {}

        String option(String name) {
            return (String) options.get(name);
        }
    }

    /** Answers PLAIN's questions. */
    public static final class BriefTokens extends Handler {
        private static final int LIFETIME_SECONDS = 5;

        @Override
        public void handle(Callback[] callbacks) {
            for (Callback callback : callbacks) {
                if (callback instanceof NameCallback name) {
                    name.setName("token");
                } else if (callback instanceof PasswordCallback password) {
                    String token = new Control(option("control")).token(option("role"), LIFETIME_SECONDS);
                    password.setPassword(token.toCharArray());
                }
            }
        }
    }

    /** Answers OAUTHBEARER's questions. */
    public static final class GivenToken extends Handler {
        @Override
        public void handle(Callback[] callbacks) {
            for (Callback callback : callbacks) {
                if (callback instanceof OAuthBearerTokenCallback token) {
                    long expiry = System.currentTimeMillis() + Duration.ofHours(1).toMillis();
                    token.token(new Token(option("token"), Set.of(), expiry, "unused", null));
                } else if (callback instanceof SaslExtensionsCallback extensions) {
                    extensions.extensions(new SaslExtensions(Map.of("namespace", option("namespace"))));
                }
            }
        }
    }

    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
            implements OAuthBearerToken {}
}
