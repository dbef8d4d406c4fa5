package harness;

import static common.Checks.expectEqual;

import common.Control;
import common.Http;

/** The {@code varve standalone} under test. The Vitest suite starts it, on the orders sent from here. */
public final class Server {
    private final Control control;
    private String pulsarUrl;
    private String httpUrl;
    private ProcessHandle process;

    Server(Control control) {
        this.control = control;
        adopt(control.order("borrow"));
    }

    public String pulsarUrl() {
        return pulsarUrl;
    }

    public String httpUrl() {
        return httpUrl;
    }

    public String kafkaAddress() {
        return control.order("kafka");
    }

    public void kill() {
        process.destroyForcibly();
        expectEqual(control.order("await-exit"), "SIGKILL", "what ended the server");
    }

    /** Starts it as it was, so that clients find it again. */
    public void restart() {
        adopt(control.order("restart"));
    }

    /** Changes to a server that has TLS and takes tokens. Returns the file of the authority to trust. */
    public String secure() {
        String details = control.order("secure");
        adopt(details);
        return details.substring(details.lastIndexOf('\n') + 1);
    }

    public String token(String role, int seconds) {
        return control.token(role, seconds);
    }

    public void createPartitionedTopic(String topic, int partitions) {
        String url = httpUrl + "/admin/v2/persistent/public/default/" + topic + "/partitions";
        Http.call("PUT", url, String.valueOf(partitions));
    }

    /** Returns the answer's body. */
    public String request(String method, String path, String json) {
        return Http.call(method, httpUrl + path, json);
    }

    private void adopt(String details) {
        String[] lines = details.split("\n");
        pulsarUrl = lines[0];
        httpUrl = lines[1];
        process = ProcessHandle.of(Long.parseLong(lines[3])).orElseThrow();
    }
}
