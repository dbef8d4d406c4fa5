package common;

/** Sends orders to the Vitest suite, with one value to a line both ways. */
public record Control(String url) {
    public String order(String order, String... lines) {
        return Http.call("POST", url + "/" + order, String.join("\n", lines));
    }

    public String token(String role, int seconds) {
        return order("token", role, String.valueOf(seconds));
    }
}
