package main

import (
	"crypto/rand"
	"crypto/rsa"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var producing = []scenario{
	{title: "resending the last 100 ids after a crash adds nothing", play: deduplicates, ownServer: true},
	{title: "an exclusive producer keeps its topic through a crash", play: holdsExclusively, ownServer: true},
	{title: "a terminated topic stays so through a crash", play: staysTerminated, ownServer: true},
	{title: "a chunked message arrives whole on a shared subscription, and again after a crash", play: chunks, ownServer: true},
	{title: "an encrypted message passes through", play: encrypts},
	{title: "schemas evolve, and an incompatible one is refused by field after a crash", play: evolvesSchemas, ownServer: true},
	{title: "a topic grows under its producer and its consumer", play: grows},
}

func deduplicates(s *stage) {
	s.setPolicy("deduplication", "true")
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	send := func(from, to int) {
		producer := s.producer(pulsar.ProducerOptions{Name: "writer", DisableBatching: true})
		defer producer.Close()
		for index, text := range numbers(from, to) {
			id := int64(from + index)
			must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte(text), SequenceID: &id}))
		}
	}
	send(0, 120)
	s.crash()
	s.connect()
	send(20, 121)
	expectEqual(s.restOf(s.subscribe(pulsar.ConsumerOptions{})), numbers(0, 121), "what is stored")
}

func holdsExclusively(s *stage) {
	exclusive := pulsar.ProducerOptions{ProducerAccessMode: pulsar.ProducerAccessModeExclusive}
	holder := s.producer(exclusive)
	s.crash()
	must(holder.Send(background, &pulsar.ProducerMessage{Payload: []byte("still mine")}))
	_, err := s.tryProducer(exclusive)
	expectRefusal(err, "ProducerFenced")
	_, err = s.tryProducer(pulsar.ProducerOptions{})
	expectRefusal(err, "ProducerBusy")

	admitted := make(chan pulsar.Producer)
	go func() {
		admitted <- s.producer(pulsar.ProducerOptions{ProducerAccessMode: pulsar.ProducerAccessModeWaitForExclusive})
	}()
	select {
	case <-admitted:
		panic("a second producer got in")
	case <-time.After(300 * time.Millisecond):
	}
	holder.Close()
	must((<-admitted).Send(background, &pulsar.ProducerMessage{Payload: []byte("mine now")}))
}

func staysTerminated(s *stage) {
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	s.publish("last")
	s.onTopic("POST", "terminate", "")
	s.crash()
	s.connect()
	_, err := s.tryProducer(pulsar.ProducerOptions{})
	expectRefusal(err, "TopicTerminated")
	expectEqual(takeOne(s.subscribe(pulsar.ConsumerOptions{})), "last", "the last message")
}

func chunks(s *stage) {
	messages := make(chan pulsar.ConsumerMessage)
	for range 2 {
		s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, MessageChannel: messages})
	}
	large := strings.Join(numbers(0, 5000), ",")
	s.publishInChunks(large)
	received := receiveAny(messages)
	expectEqual(string(received.Payload()) == large, true, "whether the message is whole")
	s.crash()
	received = receiveAny(messages)
	expectEqual(string(received.Payload()) == large, true, "whether it is whole after the crash")
	check(received.Consumer.Ack(received))
	eventually("every chunk to be acknowledged", func() bool { return s.backlog() == 0 })
}

func encrypts(s *stage) {
	keys := keyReader{must(rsa.GenerateKey(rand.Reader, 2048))}
	decryption := &pulsar.MessageDecryptionInfo{KeyReader: keys}
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.KeyShared, Decryption: decryption})
	encryption := &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"key"}}
	producer := s.producer(pulsar.ProducerOptions{Encryption: encryption})
	must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte("secret"), Key: "k"}))
	expectEqual(takeOne(consumer), "secret", "the decrypted message")
}

func evolvesSchemas(s *stage) {
	withFields := func(fields string) pulsar.Schema {
		return pulsar.NewAvroSchema(`{"type":"record","name":"Order","fields":[`+fields+`]}`, nil)
	}
	const id = `{"name":"id","type":"int"}`
	s.subscribe(pulsar.ConsumerOptions{Schema: withFields(id)}).Close()
	newer := s.producer(pulsar.ProducerOptions{Schema: withFields(id + `,{"name":"note","type":"string","default":""}`)})
	must(newer.Send(background, &pulsar.ProducerMessage{Value: map[string]any{"id": 7, "note": "new"}}))
	newer.Close()
	s.crash()
	s.connect()

	// These come first, since a topic that had forgotten its schemas would take one from the consumer.
	_, err := s.tryProducer(pulsar.ProducerOptions{Schema: withFields(id + `,{"name":"price","type":"long"}`)})
	expectRefusal(err, "price")
	_, err = s.tryProducer(pulsar.ProducerOptions{Schema: pulsar.NewStringSchema(nil)})
	expectRefusal(err, "IncompatibleSchema")

	consumer := s.subscribe(pulsar.ConsumerOptions{Schema: withFields(id)})
	var order struct {
		ID int `avro:"id" json:"id"`
	}
	check(receive(consumer).GetSchemaValue(&order))
	expectEqual(order.ID, 7, "the id")
}

func grows(s *stage) {
	s.onTopic("PUT", "partitions", "1")
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, AutoDiscoveryPeriod: 200 * time.Millisecond})
	producer := s.producer(pulsar.ProducerOptions{
		PartitionsAutoDiscoveryInterval: 200 * time.Millisecond,
		MessageRouter: func(_ *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
			return int(topic.NumPartitions()) - 1
		},
	})
	s.onTopic("POST", "partitions", "3")
	eventually("a message on the new partition", func() bool {
		must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte("x")}))
		return strings.HasSuffix(receive(consumer).Topic(), "-partition-2")
	})
}
