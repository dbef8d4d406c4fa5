package main

import (
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var reading = []scenario{
	{title: "a seek by id outlasts a crash", play: seeksByID, ownServer: true},
	{title: "a consumer seeks by time", play: seeksByTime},
	{title: "a reader knows the last message, of a batch too", play: readsToTheEnd},
}

func seeksByID(s *stage) {
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	ids := s.publish(numbers(0, 10)...)
	take(consumer, 10)
	check(consumer.Seek(ids[6]))
	s.crash()
	consumer.Close()
	s.connect()
	expectEqual(s.restOf(s.subscribe(pulsar.ConsumerOptions{})), numbers(6, 10), "what came after the seek")
}

func seeksByTime(s *stage) {
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	s.publish("early")
	time.Sleep(5 * time.Millisecond)
	between := time.Now()
	s.publish("late")
	take(consumer, 2)
	check(consumer.SeekByTime(between))
	expectEqual(s.restOf(consumer), []string{"late"}, "what came after the seek")
}

func readsToTheEnd(s *stage) {
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	s.publish("0")
	s.publishBatch(pulsar.LZ4, numbers(1, 6), func(int) string { return "" })
	texts, last := s.readAll()
	expectEqual(texts, numbers(0, 6), "what the reader got")
	expectEqual(last.BatchIdx(), 4, "the last message's place in its batch")
}
