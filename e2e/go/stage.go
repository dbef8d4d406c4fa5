package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	subscription = "main"
	sentinel     = "the end"
)

var background = context.Background()

// What a scenario plays with: a server, a client, and a namespace of its own with one topic in it.
type stage struct {
	server
	client           pulsar.Client
	namespace, topic string
}

func newStage(control control, ownServer bool) *stage {
	s := &stage{server: server{control: control}}
	if ownServer {
		s.obtain("start")
	} else {
		s.obtain("borrow")
	}
	s.namespace = fmt.Sprintf("public/go-%d", os.Getpid())
	s.topic = "persistent://" + s.namespace + "/t"
	s.request("PUT", "/admin/v2/namespaces/"+s.namespace, "")
	s.connect()
	return s
}

// Replaces the client with one that remembers nothing.
func (s *stage) connect() {
	s.client = must(pulsar.NewClient(pulsar.ClientOptions{URL: s.pulsarURL, Logger: log.DefaultNopLogger()}))
}

func (s *stage) setPolicy(policy, body string) {
	s.request("POST", "/admin/v2/namespaces/"+s.namespace+"/"+policy, body)
}

func (s *stage) onTopic(method, route, body string) map[string]any {
	return s.request(method, "/admin/v2/persistent/"+s.namespace+"/t/"+route, body)
}

func (s *stage) onVarveTopic(method, route, body string) map[string]any {
	return s.request(method, "/api/v1/topics/persistent/"+s.namespace+"/t/"+route, body)
}

func (s *stage) backlog() int {
	subscriptions := s.onTopic("GET", "stats?getPreciseBacklog=true", "")["subscriptions"].(map[string]any)
	return int(subscriptions[subscription].(map[string]any)["msgBacklog"].(float64))
}

func (s *stage) tryProducer(options pulsar.ProducerOptions) (pulsar.Producer, error) {
	if options.Topic == "" {
		options.Topic = s.topic
	}
	return s.client.CreateProducer(options)
}

func (s *stage) producer(options pulsar.ProducerOptions) pulsar.Producer {
	return must(s.tryProducer(options))
}

func (s *stage) trySubscribe(options pulsar.ConsumerOptions) (pulsar.Consumer, error) {
	if options.Topic == "" && options.TopicsPattern == "" {
		options.Topic = s.topic
	}
	if options.SubscriptionName == "" {
		options.SubscriptionName = subscription
	}
	options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	options.AckWithResponse = true
	return s.client.Subscribe(options)
}

func (s *stage) subscribe(options pulsar.ConsumerOptions) pulsar.Consumer {
	return must(s.trySubscribe(options))
}

// Publishes each text by itself, and returns their ids.
func (s *stage) publish(texts ...string) []pulsar.MessageID {
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	defer producer.Close()
	ids := []pulsar.MessageID{}
	for _, text := range texts {
		ids = append(ids, must(producer.Send(background, &pulsar.ProducerMessage{Payload: []byte(text)})))
	}
	return ids
}

// Publishes the texts as one batch.
func (s *stage) publishBatch(compression pulsar.CompressionType, texts []string, keyOf func(int) string) {
	producer := s.producer(pulsar.ProducerOptions{BatchingMaxPublishDelay: time.Hour, CompressionType: compression})
	defer producer.Close()
	for index, text := range texts {
		message := &pulsar.ProducerMessage{Payload: []byte(text), Key: keyOf(index)}
		producer.SendAsync(background, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			check(err)
		})
	}
	check(producer.FlushWithCtx(background))
}

func (s *stage) publishInChunks(text string) {
	options := pulsar.ProducerOptions{DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 1000}
	must(s.producer(options).Send(background, &pulsar.ProducerMessage{Payload: []byte(text)}))
}

// All that is still to come. A sentinel, published now, shows where it ends.
func (s *stage) restOf(consumer pulsar.Consumer) []string {
	s.publish(sentinel)
	texts := []string{}
	for text := takeOne(consumer); text != sentinel; text = takeOne(consumer) {
		texts = append(texts, text)
	}
	return texts
}

func (s *stage) readAll() (texts []string, last pulsar.MessageID) {
	reader := must(s.client.CreateReader(pulsar.ReaderOptions{Topic: s.topic, StartMessageID: pulsar.EarliestMessageID()}))
	defer reader.Close()
	for reader.HasNext() {
		texts = append(texts, string(must(reader.Next(background)).Payload()))
	}
	return texts, must(reader.GetLastMessageID())
}
