package harness;

import static common.Checks.expect;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Moves a stage's topic to a namespace of its own, whose policies a scenario may then set. */
public final class OwnNamespace {
    private static final Pattern BACKLOG = Pattern.compile("\"msgBacklog\" *: *(\\d+)");

    private final Server server;
    private final String name;

    public OwnNamespace(Stage stage) {
        server = stage.server();
        name = "public/of-" + stage.id();
        server.request("PUT", "/admin/v2/namespaces/" + name, "");
        stage.useTopic("persistent://" + name + "/t");
    }

    public void set(String policy, String json) {
        server.request("POST", "/admin/v2/namespaces/" + name + "/" + policy, json);
    }

    public String onTopic(String method, String route, String json) {
        return server.request(method, "/admin/v2/persistent/" + name + "/t/" + route, json);
    }

    public String onVarveTopic(String method, String route, String json) {
        return server.request(method, "/api/v1/topics/persistent/" + name + "/t/" + route, json);
    }

    /** Of the topic's only subscription. */
    public int backlog() {
        Matcher found = BACKLOG.matcher(onTopic("GET", "stats?getPreciseBacklog=true", ""));
        expect(found.find(), "the topic has no subscription");
        return Integer.parseInt(found.group(1));
    }
}
