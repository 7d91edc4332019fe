package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/source/kafka"
)

// brokerFlags say how to reach Kafka.
type brokerFlags struct{ settings broker.Settings }

func (b *brokerFlags) register(flags *pflag.FlagSet) {
	s := &b.settings
	flags.StringSliceVar(&s.Brokers, "kafka.brokers", nil, "the Kafka brokers to ask first, as host:port")
	flags.BoolVar(&s.TLS, "kafka.tls", false, "speak TLS to the brokers; any of the --kafka.tls.* files implies it")
	flags.StringVar(&s.CAFile, "kafka.tls.ca-file", "", "the PEM certificates to trust instead of the system's")
	flags.StringVar(&s.CertFile, "kafka.tls.cert-file", "", "a PEM client certificate")
	flags.StringVar(&s.KeyFile, "kafka.tls.key-file", "", "the client certificate's PEM key")
	flags.StringVar(&s.Mechanism, "kafka.sasl.mechanism", "", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	flags.StringVar(&s.Username, "kafka.sasl.username", "", "the SASL user")
	flags.StringVar(&s.PasswordFile, "kafka.sasl.password-file", "", "a file that holds the SASL password; or set "+broker.PasswordVariable)
}

func (b *brokerFlags) connect() (*broker.Connection, error) {
	settings := b.settings
	settings.Password = os.Getenv(broker.PasswordVariable)
	return broker.Connect(settings)
}

func registerMessageSize(flags *pflag.FlagSet, size *int) {
	flags.IntVar(size, "kafka.max-message-bytes", 512<<10, "the largest message to write; keep it below the topic's max.message.bytes")
}

func checkMessageSize(size int) error {
	const least, most = 8 << 10, 16 << 20
	if size < least || size > most {
		return fmt.Errorf("--kafka.max-message-bytes must be between %d and %d", least, most)
	}
	return nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopics(flag string, topics ...string) error {
	if len(topics) == 0 || topics[0] == "" {
		return fmt.Errorf("%s is required", flag)
	}
	for _, topic := range topics {
		if !topicName.MatchString(topic) {
			return fmt.Errorf("%s %q: a topic's name has only letters, digits, '.', '_' and '-'", flag, topic)
		}
	}
	return nil
}

// kafkaFlags are the --kafka.* flags of the commands that consume.
type kafkaFlags struct {
	brokers brokerFlags
	options kafka.Options
}

func (k *kafkaFlags) registerReplay(flags *pflag.FlagSet) {
	k.brokers.register(flags)
	flags.StringSliceVar(&k.options.Topics, "kafka.topics", nil, "the topics to read, filled by forwarders or by other shippers")
}

func (k *kafkaFlags) registerRun(flags *pflag.FlagSet) {
	k.registerReplay(flags)
	flags.StringVar(&k.options.Group, "kafka.group", "analyzerd", "the consumer group, whose members share the clusters")
	flags.DurationVar(&k.options.SessionTimeout, "kafka.session-timeout", 15*time.Second, "how long the group waits for a member that has died")
	flags.StringVar(&k.options.StateTopic, "kafka.state-topic", "", "a compacted topic through which a cluster's state follows its partition; created if missing")
	flags.DurationVar(&k.options.SnapshotInterval, "kafka.snapshot-interval", time.Minute, "how often to write the clusters' states to the state topic")
	registerMessageSize(flags, &k.options.MaxMessageBytes)
}

func (k *kafkaFlags) enabled() bool {
	return len(k.brokers.settings.Brokers) > 0 || len(k.options.Topics) > 0 || k.options.StateTopic != ""
}

func (k *kafkaFlags) connect(a *analysisFlags) (*broker.Connection, kafka.Options, error) {
	options := k.options
	options.Cluster, options.Subjects, options.Topics = a.Cluster, a.Subjects, nil
	for _, topic := range k.options.Topics {
		if topic = strings.TrimSpace(topic); !slices.Contains(options.Topics, topic) {
			options.Topics = append(options.Topics, topic)
		}
	}
	connection, err := k.brokers.connect()
	return connection, options, errors.Join(err, checkTopics("--kafka.topics", options.Topics...))
}

func (k *kafkaFlags) source(a *analysisFlags, log *slog.Logger) (feed.Source, error) {
	connection, options, err := k.connect(a)
	switch {
	case err != nil:
	case options.Group == "":
		err = errors.New("--kafka.group must not be empty")
	case options.SessionTimeout < time.Second || options.SessionTimeout > time.Hour:
		err = errors.New("--kafka.session-timeout must be between 1s and 1h")
	case options.SnapshotInterval <= 0:
		err = errors.New("--kafka.snapshot-interval must be positive")
	case slices.Contains(options.Topics, options.StateTopic):
		err = errors.New("--kafka.state-topic must not be one of --kafka.topics")
	case options.StateTopic != "":
		err = errors.Join(checkTopics("--kafka.state-topic", options.StateTopic), checkMessageSize(options.MaxMessageBytes))
	}
	if err != nil {
		return nil, err
	}
	collectAfter(consumerGrowth)
	return kafka.NewConsumer(connection, options, log), nil
}

// replay emits what the topics hold, merged by event time. A zero time is no bound.
func (k *kafkaFlags) replay(ctx context.Context, a *analysisFlags, since, until time.Time, emit func([]event.Event)) error {
	connection, options, err := k.connect(a)
	if err != nil {
		return err
	}
	return kafka.Replay(ctx, connection, options, kafka.Window{Since: since, Until: until}, emit)
}
