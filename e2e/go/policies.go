package main

import (
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
)

var policies = []scenario{
	{title: "a time to live empties a backlog, through a crash", play: expires, ownServer: true},
	{title: "a backlog quota refuses producers until the backlog is skipped", play: enforcesQuota},
	{title: "a publish rate slows a producer", play: limitsPublishing},
	{title: "a dispatch rate slows a consumer", play: limitsDispatch},
	{title: "a chunked message whose first chunk was skipped blocks nothing", play: passesOrphans},
	{title: "the admin library creates, inspects and deletes", play: administers},
}

func expires(s *stage) {
	s.setPolicy("messageTTL", "1")
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	s.publish(numbers(0, 5)...)
	s.crash()
	s.connect()
	eventually("the backlog to expire", func() bool { return s.backlog() == 0 })
	s.request("DELETE", "/admin/v2/namespaces/"+s.namespace+"/messageTTL", "")
	expectEqual(s.restOf(s.subscribe(pulsar.ConsumerOptions{})), []string{}, "what is left")
}

func enforcesQuota(s *stage) {
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	s.publish(strings.Repeat("x", 5000))
	s.setPolicy("backlogQuota", `{"limitSize":1000,"policy":"producer_exception"}`)
	eventually("producers to be refused", func() bool {
		producer, err := s.tryProducer(pulsar.ProducerOptions{})
		if err == nil {
			producer.Close()
			return false
		}
		expectRefusal(err, "ProducerBlockedQuotaExceededException")
		return true
	})
	s.onTopic("POST", "subscription/"+subscription+"/skip_all", "")
	s.publish("welcome again")
}

// At 10 a second, with a second's worth saved up, 30 cannot pass in less.
const leastTimeForThirty = 1500 * time.Millisecond

func limitsPublishing(s *stage) {
	s.setPolicy("publishRate", `{"publishThrottlingRateInMsg":10,"publishThrottlingRateInByte":-1}`)
	start := time.Now()
	s.publish(numbers(0, 30)...)
	expectEqual(time.Since(start) >= leastTimeForThirty, true, "whether the producer was slowed")
}

func limitsDispatch(s *stage) {
	s.setPolicy("dispatchRate", `{"dispatchThrottlingRateInMsg":10,"dispatchThrottlingRateInByte":-1,"ratePeriodInSecond":1}`)
	s.subscribe(pulsar.ConsumerOptions{}).Close()
	s.publish(numbers(0, 30)...)
	start := time.Now()
	expectEqual(take(s.subscribe(pulsar.ConsumerOptions{}), 30), numbers(0, 30), "what arrived")
	expectEqual(time.Since(start) >= leastTimeForThirty, true, "whether the consumer was slowed")
}

func passesOrphans(s *stage) {
	s.setPolicy("maxUnackedMessagesPerConsumer", "1")
	s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared}).Close()
	s.publishInChunks(strings.Repeat("x", 3500))
	s.publish("behind")
	s.onTopic("POST", "subscription/"+subscription+"/skip/1", "")
	expectEqual(s.restOf(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared})), []string{"behind"}, "what arrived")
	expectEqual(s.backlog(), 0, "the backlog")
}

func administers(s *stage) {
	admin := must(pulsaradmin.NewClient(&pulsaradmin.Config{WebServiceURL: s.httpURL}))
	topic := *must(utils.GetTopicName(s.topic))
	check(admin.Topics().Create(topic, 0))
	check(admin.Subscriptions().Create(topic, subscription, utils.Earliest))
	check(admin.Namespaces().SetRetention(s.namespace, utils.NewRetentionPolicies(60, -1)))
	s.publish(numbers(0, 3)...)
	check(admin.Subscriptions().SkipMessages(topic, subscription, 1))

	expectEqual(must(admin.Namespaces().GetRetention(s.namespace)).RetentionTimeInMinutes, 60, "the retention")
	expectEqual(must(admin.Topics().GetStats(topic)).Subscriptions[subscription].MsgBacklog, 2, "the backlog")
	expectEqual(string(must(admin.Subscriptions().PeekMessages(topic, subscription, 1))[0].Payload), "1", "the peek")
	check(admin.Topics().Delete(topic, false, true))
	_, err := admin.Topics().GetStats(topic)
	expectRefusal(err, "404")
}
