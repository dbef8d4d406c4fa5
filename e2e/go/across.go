package main

import (
	"fmt"
	"os"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/twmb/franz-go/pkg/kgo"
)

// franz-go and Pulsar's Go client on one topic.
var across = []scenario{
	{title: "Kafka's null and empty values all arrive, alone and in a batch", play: readsEmptyRecords},
}

// This client discards an empty message that is not in a batch.
func readsEmptyRecords(s *stage) {
	s.topic = fmt.Sprintf("go-%d", os.Getpid())
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.KeyShared})
	producer := must(kgo.NewClient(
		kgo.SeedBrokers(s.control.order("kafka")),
		kgo.DefaultProduceTopic(s.topic),
		kgo.DisableClientMetrics(),
	))
	defer producer.Close()
	records := func() []*kgo.Record {
		return []*kgo.Record{
			{Key: []byte("null")},
			{Key: []byte("empty"), Value: []byte{}},
			{Key: []byte("header"), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}}},
			{Key: []byte("full"), Value: []byte("v")},
		}
	}
	for _, record := range records() {
		check(producer.ProduceSync(background, record).FirstErr())
	}
	check(producer.ProduceSync(background, records()...).FirstErr())

	for _, record := range append(records(), records()...) {
		message := receive(consumer)
		expectEqual(message.Key(), string(record.Key), "the next key")
		expectEqual(string(message.Payload()), string(record.Value), "the payload of "+message.Key())
		check(consumer.Ack(message))
	}
}
