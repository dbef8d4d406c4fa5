package main

import (
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

func quickToNack() pulsar.ConsumerOptions {
	precision := int64(0)
	return pulsar.ConsumerOptions{Type: pulsar.Shared, NackRedeliveryDelay: 10 * time.Millisecond, NackPrecisionBit: &precision}
}

func receive(consumer pulsar.Consumer) pulsar.Message {
	waiting, cancel := context.WithTimeout(background, patience)
	defer cancel()
	return must(consumer.Receive(waiting))
}

// Receives a message, and acknowledges it.
func takeOne(consumer pulsar.Consumer) string {
	message := receive(consumer)
	check(consumer.Ack(message))
	return string(message.Payload())
}

func take(consumer pulsar.Consumer, count int) []string {
	texts := []string{}
	for range count {
		texts = append(texts, takeOne(consumer))
	}
	return texts
}

// The next message of whichever consumer has one.
func receiveAny(messages chan pulsar.ConsumerMessage) pulsar.ConsumerMessage {
	select {
	case message := <-messages:
		return message
	case <-time.After(patience):
		panic("gave up waiting for a message")
	}
}
