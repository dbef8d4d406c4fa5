package scenarios;

import static common.Checks.expect;
import static common.Checks.expectEqual;
import static common.Checks.expectRefusal;
import static harness.Numbered.receiveOne;

import com.google.protobuf.Api;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Duration;
import common.Scenario;
import harness.Stage;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.schema.GenericRecord;
import org.apache.pulsar.client.impl.schema.ProtobufNativeSchemaUtils;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/** Typed topics, and the admin client's view of their schemas. */
public final class Schemas {
    private Schemas() {}

    /** The first version. */
    public static class User {
        private String name = "Ada";

        public String getName() {
            return name;
        }
    }

    /** It adds a field that may be null. */
    public static class UserWithEmail {
        private String name = "Bo";
        private String email = "bo@example.com";

        public String getName() {
            return name;
        }

        public String getEmail() {
            return email;
        }
    }

    /** It adds a field that may not. */
    public static class UserWithAge {
        private String name;
        private int age;
    }

    @Scenario("Avro and JSON evolve, and are read with each message's own version across a kill")
    public static void evolution(Stage stage) throws Exception {
        String avro = stage.topic() + "-avro";
        String json = stage.topic() + "-json";
        send(stage, avro, Schema.AVRO(User.class), new User());
        send(stage, avro, Schema.AVRO(UserWithEmail.class), new UserWithEmail());
        try (Producer<User> producer = producer(stage, json, Schema.JSON(User.class))) {
            producer.send(new User());
            producer.newMessage(Schema.JSON(UserWithEmail.class)).value(new UserWithEmail()).send();
        }
        stage.crash();

        UserWithEmail upgraded = receiveOne(consumer(stage, avro, Schema.AVRO(UserWithEmail.class))).getValue();
        expectEqual(upgraded.name, "Ada", "the name");
        for (String topic : List.of(avro, json)) {
            Consumer<GenericRecord> consumer = consumer(stage, topic, Schema.AUTO_CONSUME());
            expectEqual(receiveOne(consumer).getValue().getFields().size(), 1, "the first version's fields");
            Message<GenericRecord> second = receiveOne(consumer);
            expectEqual(ByteBuffer.wrap(second.getSchemaVersion()).getLong(), 1L, "the second version");
            expectEqual(second.getValue().getField("email"), "bo@example.com", "the added field");
        }
        String reason = "field \"age\" is missing from version 1";
        expectRefusal(() -> producer(stage, avro, Schema.AVRO(UserWithAge.class)), reason);
        expectRefusal(() -> consumer(stage, json, Schema.JSON(UserWithAge.class)), reason);
    }

    @Scenario("primitives, key-value pairs and both kinds of Protobuf come back as they were sent")
    public static void types(Stage stage) throws Exception {
        roundTrip(stage, Schema.STRING, "text");
        roundTrip(stage, Schema.BOOL, true);
        roundTrip(stage, Schema.INT64, Long.MIN_VALUE);
        roundTrip(stage, Schema.DOUBLE, 0.5);
        roundTrip(stage, Schema.INSTANT, Instant.ofEpochSecond(1, 2));
        roundTrip(stage, Schema.LOCAL_DATE, LocalDate.of(2020, 2, 29));
        roundTrip(stage, Schema.KeyValue(Schema.STRING, Schema.INT32), new KeyValue<>("key", 7));
        expectRefusal(() -> producer(stage, stage.topic() + "-INT64", Schema.INT32), "is int64 in version 0");

        // Its file imports others, and it has nested messages, lists and enums.
        Api api = Api.newBuilder().setName("orders").build();
        for (Schema<Api> schema : List.of(Schema.PROTOBUF(Api.class), Schema.PROTOBUF_NATIVE(Api.class))) {
            String topic = stage.topic() + "-" + schema.getSchemaInfo().getType();
            send(stage, topic, schema, api);
            expectEqual(receiveOne(consumer(stage, topic, schema)).getValue(), api, "the message");
        }
        var generic = consumer(stage, stage.topic() + "-PROTOBUF_NATIVE", Schema.AUTO_CONSUME());
        expectEqual(receiveOne(generic).getValue().getField("name"), "orders", "a field read with no class");
    }

    @Scenario("native Protobuf is compared by field number and type")
    public static void protobuf(Stage stage) throws Exception {
        String topic = stage.topic();
        send(stage, topic, Schema.PROTOBUF_NATIVE(Duration.class), Duration.newBuilder().setSeconds(3).build());
        producer(stage, topic, durationWithFirstField("renamed", FieldDescriptorProto.Type.TYPE_UINT64)).close();
        expectRefusal(
                () -> producer(stage, topic, durationWithFirstField("seconds", FieldDescriptorProto.Type.TYPE_STRING)),
                "field \"seconds\" (number 1) is uint64 in version 1, but string in the new schema");
    }

    @Scenario("the admin client uploads, lists, tests and deletes schemas")
    public static void admin(Stage stage) throws Exception {
        String topic = stage.topic();
        var schemas = stage.newAdmin().schemas();
        SchemaInfo first = pairOf(User.class).getSchemaInfo();
        SchemaInfo second = pairOf(UserWithEmail.class).getSchemaInfo();
        SchemaInfo broken = pairOf(UserWithAge.class).getSchemaInfo();
        expectRefusal(() -> schemas.getSchemaInfo(topic), "has no schema");
        schemas.createSchema(topic, first);
        expect(schemas.testCompatibility(topic, second).isCompatibility(), "an optional field was refused");
        expect(!schemas.testCompatibility(topic, broken).isCompatibility(), "a required field was allowed");
        expectRefusal(() -> schemas.createSchemaAsync(topic, broken).get(), "field \"value.age\" is missing");

        // Over HTTP, the client fetches schemas from these routes too.
        stage.reconnect(stage.server().httpUrl());
        send(stage, topic, pairOf(UserWithEmail.class), new KeyValue<>("key", new UserWithEmail()));
        GenericRecord record = receiveOne(consumer(stage, topic, Schema.AUTO_CONSUME())).getValue();
        var pair = (KeyValue<?, ?>) record.getNativeObject();
        expectEqual(((GenericRecord) pair.getValue()).getField("name"), "Bo", "a field of the value");

        expectEqual(schemas.getVersionBySchema(topic, second), 1L, "the producer's version");
        expectEqual(schemas.getSchemaInfoWithVersion(topic).getVersion(), 1L, "the latest version");
        expectEqual(schemas.getSchemaInfo(topic, 0).getSchemaDefinition(), first.getSchemaDefinition(), "version 0");
        expectEqual(schemas.getAllSchemas(topic).size(), 2, "the number of versions");
        schemas.deleteSchema(topic);
        expectEqual(schemas.getAllSchemas(topic), List.of(), "the versions after deletion");
        schemas.createSchema(topic, Schema.STRING.getSchemaInfo());
        expectEqual(schemas.getSchemaInfoWithVersion(topic).getVersion(), 2L, "the version after deletion");
    }

    private static <T> Schema<KeyValue<String, T>> pairOf(Class<T> value) {
        return Schema.KeyValue(Schema.STRING, Schema.AVRO(value), KeyValueEncodingType.SEPARATED);
    }

    private static Schema<byte[]> durationWithFirstField(String name, FieldDescriptorProto.Type type) throws Exception {
        FileDescriptorProto.Builder file = Duration.getDescriptor().getFile().toProto().toBuilder();
        file.getMessageTypeBuilder(0).getFieldBuilder(0).setName(name).setType(type);
        var message = FileDescriptor.buildFrom(file.build(), new FileDescriptor[0]).getMessageTypes().get(0);
        byte[] data = ProtobufNativeSchemaUtils.serialize(message);
        SchemaInfo info = SchemaInfo.builder().name("").type(SchemaType.PROTOBUF_NATIVE).schema(data).build();
        return Schema.AUTO_PRODUCE_BYTES(Schema.getSchema(info));
    }

    private static <T> void roundTrip(Stage stage, Schema<T> schema, T value) throws Exception {
        String topic = stage.topic() + "-" + schema.getSchemaInfo().getType();
        send(stage, topic, schema, value);
        expectEqual(receiveOne(consumer(stage, topic, schema)).getValue(), value, topic);
        Object generic = receiveOne(consumer(stage, topic, Schema.AUTO_CONSUME())).getValue().getNativeObject();
        expectEqual(generic, value, topic + ", read with no schema given");
    }

    private static <T> void send(Stage stage, String topic, Schema<T> schema, T value) throws Exception {
        try (Producer<T> producer = producer(stage, topic, schema)) {
            producer.send(value);
        }
    }

    private static <T> Producer<T> producer(Stage stage, String topic, Schema<T> schema) throws Exception {
        return stage.client().newProducer(schema).topic(topic).create();
    }

    private static <T> Consumer<T> consumer(Stage stage, String topic, Schema<T> schema) throws Exception {
        return stage.client().newConsumer(schema)
                .topic(topic)
                .subscriptionName("from-the-start-" + stage.random().nextLong())
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
                .subscribe();
    }
}
