package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Takes the place of waits that are seconds long by default.
const promptly = 200 * time.Millisecond

var kafkaStageCount atomic.Int32

// What a franz-go scenario plays with: a server, a topic and a group of its own, and clients that close after it.
type kafkaStage struct {
	// It ends when the scenario has run out of patience.
	ctx                   context.Context
	cancel                context.CancelFunc
	control               control
	address, topic, group string
	clients               []*kgo.Client
}

func newKafkaStage(control control) *kafkaStage {
	number := kafkaStageCount.Add(1)
	s := &kafkaStage{control: control, address: control.order("shared")}
	s.topic, s.group = fmt.Sprintf("topic-%d", number), fmt.Sprintf("group-%d", number)
	s.ctx, s.cancel = context.WithTimeout(background, 2*patience)
	return s
}

func (s *kafkaStage) close() {
	s.cancel()
	for _, client := range s.clients {
		client.Close()
	}
}

func (s *kafkaStage) client(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{
		kgo.SeedBrokers(s.address),
		kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(s.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(promptly),
	}
	client := must(kgo.NewClient(append(common, options...)...))
	s.clients = append(s.clients, client)
	return client
}

func (s *kafkaStage) admin() *kadm.Client {
	return kadm.NewClient(s.client())
}

// A consumer of the whole topic, in no group.
func (s *kafkaStage) reader(options ...kgo.Opt) *kgo.Client {
	return s.client(append(options, kgo.ConsumeTopics(s.topic))...)
}

func (s *kafkaStage) createTopic(partitions int32) {
	admin := s.admin()
	must(admin.CreateTopic(s.ctx, partitions, 1, nil, s.topic))
	// The client gives up on an unknown topic after a few tries.
	eventually("the partitions to be served", func() bool {
		ends, err := admin.ListEndOffsets(s.ctx, s.topic)
		return err == nil && ends.Error() == nil && len(ends[s.topic]) == int(partitions)
	})
}

// Deals the texts out to the first partitions in turn.
func (s *kafkaStage) publish(texts []string, partitions int, options ...kgo.Opt) {
	records := []*kgo.Record{}
	for index, text := range texts {
		records = append(records, &kgo.Record{Value: []byte(text), Partition: int32(index % partitions)})
	}
	check(s.client(options...).ProduceSync(s.ctx, records...).FirstErr())
}

// Polls until it has at least this many.
func (s *kafkaStage) take(consumer *kgo.Client, count int) []*kgo.Record {
	records := []*kgo.Record{}
	for len(records) < count {
		fetches := consumer.PollFetches(s.ctx)
		// The client reports a coordinator that is still starting, and tries again.
		err := fetches.Err()
		if !errors.Is(err, kerr.CoordinatorNotAvailable) && !errors.Is(err, kerr.CoordinatorLoadInProgress) {
			check(err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

func textsOf(records []*kgo.Record) []string {
	texts := []string{}
	for _, record := range records {
		texts = append(texts, string(record.Value))
	}
	return texts
}
