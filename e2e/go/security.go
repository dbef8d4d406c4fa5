package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const shortLifeSeconds = 3

var security = []scenario{
	{title: "a token over TLS gets just what its role is granted", play: getsWhatIsGranted},
	{title: "a client whose tokens are short-lived keeps consuming", play: renewsTokens},
}

func getsWhatIsGranted(s *stage) {
	connectAs := s.secure()
	s.control.order("grant", "app", "produce", "consume")
	for _, url := range []string{s.httpURL, s.pulsarURL} {
		connectAs(url, "app", 3600)
		consumer := s.subscribe(pulsar.ConsumerOptions{})
		s.publish(url)
		expectEqual(takeOne(consumer), url, "the message")
		consumer.Close()
	}
	s.control.order("grant", "app", "consume")
	_, err := s.tryProducer(pulsar.ProducerOptions{})
	expectRefusal(err, "has no grant to produce")

	connectAs(s.pulsarURL, "app", -5)
	_, err = s.tryProducer(pulsar.ProducerOptions{})
	expectRefusal(err, "AuthenticationError")
}

func renewsTokens(s *stage) {
	connectAs := s.secure()
	connectAs(s.pulsarURL, "root", shortLifeSeconds)
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	time.Sleep(2 * shortLifeSeconds * time.Second)
	s.publish("alive")
	expectEqual(takeOne(consumer), "alive", "the message")
}

// Changes to a server that has TLS and takes tokens. The result replaces the client with one that has a role.
func (s *stage) secure() func(url, role string, seconds int) {
	details := strings.Split(s.control.order("secure"), "\n")
	s.pulsarURL, s.httpURL, s.topic = details[0], details[1], "orders"
	return func(url, role string, seconds int) {
		s.client = must(pulsar.NewClient(pulsar.ClientOptions{
			URL:                   url,
			TLSTrustCertsFilePath: details[4],
			TLSValidateHostname:   true,
			Logger:                log.DefaultNopLogger(),
			Authentication: pulsar.NewAuthenticationTokenFromSupplier(func() (string, error) {
				return s.control.order("token", role, strconv.Itoa(seconds)), nil
			}),
		}))
	}
}
