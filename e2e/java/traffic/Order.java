package traffic;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One line of {@code key=value} words. */
record Order(Map<String, String> words) {
    static Order parse(String line) {
        var pairs = Arrays.stream(line.split(" ")).map(word -> word.split("=", 2));
        return new Order(pairs.collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
    }

    String text(String key) {
        return words.get(key);
    }

    /** They are URL-encoded, with commas between. */
    List<String> texts(String key) {
        return Arrays.stream(text(key).split(",", -1)).map(each -> URLDecoder.decode(each, UTF_8)).toList();
    }

    int number(String key) {
        return Integer.parseInt(text(key));
    }

    boolean flag(String key) {
        return Boolean.parseBoolean(text(key));
    }
}
