package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var consuming = []scenario{
	{title: "delayed messages wait for their time, through a crash", play: delays, ownServer: true},
	{title: "a Failover standby takes over what the active consumer left", play: failsOver},
	{title: "a pattern takes in a topic that is created later", play: followsPattern},
	{title: "a non-persistent topic reaches those who are connected", play: reachesOnlyTheConnected},
	{title: "sticky ranges share out the keys, and may not overlap", play: sharesByRanges},
	{title: "a lower priority gets nothing while a higher one has room", play: prioritises},
	{title: "with an unacked limit of 1, three consumers that nack finish", play: limitsUnacked},
	{title: "asking for transactions is refused at once", play: refusesTransactions},
}

func delays(s *stage) {
	s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared}).Close()
	producer := s.producer(pulsar.ProducerOptions{})
	due := time.Now().Add(4 * time.Second).Truncate(time.Millisecond)
	must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte("later"), DeliverAt: due}))
	s.crash()
	s.connect()
	expectEqual(takeOne(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared})), "later", "the message")
	expectEqual(time.Now().Before(due), false, "whether it came early")
}

func failsOver(s *stage) {
	active := s.subscribe(pulsar.ConsumerOptions{Name: "a", Type: pulsar.Failover})
	standby := s.subscribe(pulsar.ConsumerOptions{Name: "b", Type: pulsar.Failover})
	s.publish(numbers(0, 10)...)
	expectEqual(take(active, 4), numbers(0, 4), "what the active one acknowledged")
	for _, text := range numbers(4, 10) {
		expectEqual(string(receive(active).Payload()), text, "what it got besides")
	}
	expectEqual(len(standby.Chan()), 0, "how many the standby got meanwhile")
	active.Close()
	expectEqual(s.restOf(standby), numbers(4, 10), "what the standby took over")
}

func followsPattern(s *stage) {
	pattern := "persistent://" + s.namespace + "/t.*"
	consumer := s.subscribe(pulsar.ConsumerOptions{TopicsPattern: pattern, AutoDiscoveryPeriod: 200 * time.Millisecond})
	other := s.producer(pulsar.ProducerOptions{Topic: "persistent://" + s.namespace + "/other"})
	must(other.Send(background, &pulsar.ProducerMessage{Payload: []byte("unmatched")}))
	s.publish("matched")
	expectEqual(s.restOf(consumer), []string{"matched"}, "what the pattern got")
}

func reachesOnlyTheConnected(s *stage) {
	s.topic = "non-" + s.topic
	s.publish("unheard")
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	eventually("the consumer's permits to arrive", func() bool {
		s.publish("heard")
		return len(consumer.Chan()) > 0
	})
	expectEqual(string(receive(consumer).Payload()), "heard", "the first message")
}

func sharesByRanges(s *stage) {
	messages := make(chan pulsar.ConsumerMessage, 100)
	join := func(name string, ranges ...int) error {
		policy := must(pulsar.NewKeySharedPolicySticky(ranges))
		options := pulsar.ConsumerOptions{Name: name, Type: pulsar.KeyShared, KeySharedPolicy: policy}
		options.MessageChannel = messages
		_, err := s.trySubscribe(options)
		return err
	}
	check(join("low", 0, 32767))
	check(join("high", 32768, 65535))
	expectRefusal(join("greedy", 100, 200), "ConsumerAssignError")

	// The low 16 bits of their Murmur3 hashes are 27058, 32259, 54879 and 34875.
	owners := map[string]string{"a": "low", "b": "low", "c": "high", "f": "high"}
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	for key, owner := range owners {
		must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte(key), Key: key}))
		expectEqual(receiveAny(messages).Consumer.Name(), owner, "who got the key "+key)
	}
}

func prioritises(s *stage) {
	messages := make(chan pulsar.ConsumerMessage, 100)
	options := pulsar.ConsumerOptions{Name: "first", Type: pulsar.Shared, MessageChannel: messages}
	s.subscribe(options)
	s.publish("shows that it has permits")
	receiveAny(messages)
	options.Name, options.PriorityLevel = "second", 1
	s.subscribe(options)
	for range s.publish(numbers(0, 10)...) {
		expectEqual(receiveAny(messages).Consumer.Name(), "first", "who got a message")
	}
}

func limitsUnacked(s *stage) {
	const count = 300
	s.setPolicy("maxUnackedMessagesPerConsumer", "1")
	messages := make(chan pulsar.ConsumerMessage, count)
	options := quickToNack()
	options.MessageChannel = messages
	for range 3 {
		s.subscribe(options)
	}
	s.publish(numbers(0, count)...)
	eventually("each consumer to have one", func() bool { return len(messages) >= 3 })
	expectEqual(len(messages), 3, "how many are out")

	done := []int{}
	for len(done) < count {
		received := receiveAny(messages)
		number := must(strconv.Atoi(string(received.Payload())))
		if number%50 == 0 && received.RedeliveryCount() == 0 {
			received.Consumer.Nack(received)
			continue
		}
		check(received.Consumer.Ack(received))
		done = append(done, number)
	}
	slices.Sort(done)
	expectEqual(len(slices.Compact(done)), count, "how many different messages were finished")
}

func refusesTransactions(s *stage) {
	_, err := pulsar.NewClient(pulsar.ClientOptions{URL: s.pulsarURL, EnableTransaction: true})
	expectRefusal(err, "NotAllowedError")
}
