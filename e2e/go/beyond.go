package main

import (
	"slices"
	"strconv"

	"github.com/apache/pulsar-client-go/pulsar"
)

// What Varve does and Pulsar does not.
var beyond = []scenario{
	{title: "a redelivery count survives a crash", play: keepsCounts, ownServer: true},
	{title: "the broker dead-letters a message, and a redrive brings it back", play: deadLetters},
	{title: "Key_Shared keeps the keys of a compressed batch apart, and their acks through a crash", play: splitsBatches, ownServer: true},
	{title: "truncation at an offset outlasts a crash", play: truncates, ownServer: true},
}

func keepsCounts(s *stage) {
	consumer := s.subscribe(quickToNack())
	s.publish("x")
	for range 3 {
		consumer.Nack(receive(consumer))
	}
	expectEqual(receive(consumer).RedeliveryCount(), 3, "the count before the crash")
	s.crash()
	expectEqual(receive(consumer).RedeliveryCount(), 3, "the count after it")
}

func deadLetters(s *stage) {
	consumer := s.subscribe(quickToNack())
	letters := s.subscribe(pulsar.ConsumerOptions{Topic: s.topic + "-" + subscription + "-DLQ"})
	s.onVarveTopic("PUT", "subscriptions/"+subscription+"/dead-letter-policy", `{"maxDeliveries":2}`)
	s.publish("poison")
	for range 2 {
		consumer.Nack(receive(consumer))
	}
	letter := receive(letters)
	expectEqual(letter.Properties()["REAL_TOPIC"], s.topic, "where the letter came from")
	eventually("the message to be acknowledged", func() bool { return s.backlog() == 0 })
	s.onVarveTopic("POST", "subscriptions/"+subscription+"/redrive", "{}")
	expectEqual(s.restOf(consumer), []string{"poison"}, "what came back")
}

func splitsBatches(s *stage) {
	const count, keys = 200, 20
	messages := make(chan pulsar.ConsumerMessage, count)
	join := func(name string) pulsar.Consumer {
		return s.subscribe(pulsar.ConsumerOptions{Name: name, Type: pulsar.KeyShared, MessageChannel: messages})
	}
	one, two := join("one"), join("two")
	texts := numbers(0, count)
	// This client discards an empty message that is not in a batch.
	texts[count-1] = ""
	s.publishBatch(pulsar.ZSTD, texts, func(index int) string { return strconv.Itoa(index % keys) })

	owners, received := map[string]string{}, map[string][]string{}
	for range count {
		message := receiveAny(messages)
		key, name := message.Key(), message.Consumer.Name()
		if _, known := owners[key]; !known {
			owners[key] = name
		}
		expectEqual(name, owners[key], "who got the key "+key)
		expectEqual(string(message.Payload()), texts[must(strconv.Atoi(key))+keys*len(received[key])], "the key's next")
		received[key] = append(received[key], name)
		// Each key's last message stays unacknowledged.
		if len(received[key]) < count/keys {
			check(message.Consumer.Ack(message))
		}
	}
	names := []string{}
	for _, name := range owners {
		names = append(names, name)
	}
	expectEqual(slices.Contains(names, "one") && slices.Contains(names, "two"), true, "whether both had keys")

	s.crash()
	one.Close()
	two.Close()
	s.connect()
	expectEqual(s.restOf(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.KeyShared})), texts[count-keys:], "what is left")
	expectEqual(s.backlog(), 0, "the backlog")
}

func truncates(s *stage) {
	s.publishBatch(pulsar.NoCompression, numbers(0, 10), func(int) string { return "" })
	s.onVarveTopic("POST", "truncate", `{"before":4}`)
	s.crash()
	s.connect()
	texts, _ := s.readAll()
	expectEqual(texts, numbers(4, 10), "what is left")
}
