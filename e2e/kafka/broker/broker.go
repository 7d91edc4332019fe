// Package broker runs a real Apache Kafka on loopback, for the end-to-end test and the benchmark.
package broker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
)

// The account that the secure listener knows, by SCRAM-SHA-512 and by PLAIN.
const (
	User     = "analyzer"
	Password = "correct-horse"
)

// Broker is one KRaft node. Like many real ones, it creates any topic that a client asks about.
type Broker struct {
	// Address is plain text. Secure wants TLS and SASL, and Mutual a client certificate.
	Address, Secure, Mutual string
	Certificate             testkit.Certificate
	Client                  *kafkago.Client

	classPath, config, data string
	process                 *harness.Process
}

const properties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[4]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=OPEN://%[1]s,SECURE://%[2]s,MUTUAL://%[3]s,CONTROLLER://%[4]s
advertised.listeners=OPEN://%[1]s,SECURE://%[2]s,MUTUAL://%[3]s
listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT
log.dirs=%[5]s
auto.create.topics.enable=true
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=16777216
log.cleaner.backoff.ms=1000
broker.session.timeout.ms=60000
ssl.keystore.type=PEM
ssl.keystore.location=%[6]s
ssl.truststore.type=PEM
ssl.truststore.location=%[7]s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[8]s="%[9]s";
`

// Start formats and starts a broker, and waits until it answers.
func Start(t harness.T) *Broker {
	t.Helper()
	dir := t.TempDir()
	b := &Broker{
		Address: harness.FreeAddress(t), Secure: harness.FreeAddress(t), Mutual: harness.FreeAddress(t),
		classPath: filepath.Join(jars(t), "*"), data: filepath.Join(dir, "data"),
	}
	var err error
	b.Certificate, err = testkit.NewCertificate(dir)
	harness.Check(t, err)
	b.config = harness.WriteFile(t, filepath.Join(dir, "server.properties"), fmt.Appendf(nil, properties,
		b.Address, b.Secure, b.Mutual, harness.FreeAddress(t), b.data,
		b.Certificate.BothFile, b.Certificate.CertFile, User, Password))
	harness.Output(t, b.java("kafka.tools.StorageTool", "format", "--cluster-id", "YW5hbHl6ZXJkLWUyZS0wMQ", "--config", b.config,
		"--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", User, Password)))
	b.Resume(t)
	return b
}

// jars gathers Kafka's jars with Maven, once for each version of the pom.
func jars(t harness.T) string {
	pom := filepath.Join(harness.Root(t), "e2e", "kafka", "pom.xml")
	content, err := os.ReadFile(pom)
	harness.Check(t, err)
	cache, err := os.UserCacheDir()
	harness.Check(t, err)
	sum := sha256.Sum256(content)
	dir := filepath.Join(cache, "analyzerd", fmt.Sprintf("kafka-%x", sum[:6]))
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err != nil {
		harness.Output(t, exec.Command("mvn", "--batch-mode", "--quiet", "--file", pom, "dependency:copy-dependencies", "-DoutputDirectory="+dir))
		harness.WriteFile(t, complete, nil)
	}
	return dir
}

func (b *Broker) java(args ...string) *exec.Cmd {
	return exec.Command("java", append([]string{
		"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", b.classPath,
	}, args...)...)
}

// Stop shuts the broker down.
func (b *Broker) Stop() { b.process.Stop() }

// Resume starts a stopped broker on its old data and ports.
func (b *Broker) Resume(t harness.T) {
	t.Helper()
	b.process = harness.Start(t, b.java("kafka.Kafka", b.config))
	transport := &kafkago.Transport{MetadataTTL: time.Second}
	t.Cleanup(transport.CloseIdleConnections)
	b.Client = &kafkago.Client{Addr: kafkago.TCP(b.Address), Timeout: 30 * time.Second, Transport: transport}
	harness.Await(t, 3*time.Minute, "Kafka", func() error {
		if !b.process.Running() {
			t.Fatalf("Kafka has exited")
		}
		metadata, err := b.Client.Metadata(context.Background(), &kafkago.MetadataRequest{})
		if err == nil && len(metadata.Brokers) == 0 {
			err = errors.New("no broker is registered")
		}
		return err
	})
}

// CreateTopic creates a topic. Its settings come in pairs of name and value.
func (b *Broker) CreateTopic(t harness.T, name string, partitions int, settings ...string) {
	t.Helper()
	topic := kafkago.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for i := 0; i < len(settings); i += 2 {
		topic.ConfigEntries = append(topic.ConfigEntries, kafkago.ConfigEntry{ConfigName: settings[i], ConfigValue: settings[i+1]})
	}
	response, err := b.Client.CreateTopics(context.Background(), &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{topic}})
	harness.Check(t, err)
	harness.Check(t, response.Errors[name])
}

// Grow raises a topic's number of partitions.
func (b *Broker) Grow(t harness.T, topic string, partitions int32) {
	t.Helper()
	response, err := b.Client.CreatePartitions(context.Background(), &kafkago.CreatePartitionsRequest{Topics: []kafkago.TopicPartitionsConfig{{Name: topic, Count: partitions}}})
	harness.Check(t, err)
	harness.Check(t, response.Errors[topic])
}

// Write sends messages as another shipper would: by their key, or else in turn to each partition.
func (b *Broker) Write(t harness.T, topic string, codec kafkago.Compression, messages ...kafkago.Message) {
	t.Helper()
	writer := &kafkago.Writer{
		Addr: b.Client.Addr, Transport: b.Client.Transport, Topic: topic, Balancer: &kafkago.Hash{}, Compression: codec,
		RequiredAcks: kafkago.RequireAll, BatchSize: 500, BatchTimeout: 10 * time.Millisecond, WriteTimeout: time.Minute,
	}
	harness.Check(t, errors.Join(writer.WriteMessages(context.Background(), messages...), writer.Close()))
}

// StoredBytes returns the size of a topic's messages on disk.
func (b *Broker) StoredBytes(t harness.T, topic string) (size int64) {
	t.Helper()
	segments, err := filepath.Glob(filepath.Join(b.data, topic+"-[0-9]*", "*.log"))
	harness.Check(t, err)
	for _, segment := range segments {
		info, err := os.Stat(segment)
		harness.Check(t, err)
		size += info.Size()
	}
	return size
}

// DeleteRecords deletes the messages before an offset in each partition, as retention would.
func (b *Broker) DeleteRecords(t harness.T, topic string, before map[int]int64) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address)) // kafka-go lacks this request.
	harness.Check(t, err)
	defer client.Close()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic}}
	for id, offset := range before {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: int32(id), Offset: offset})
	}
	response, err := request.RequestWith(context.Background(), client)
	harness.Check(t, err)
	for _, partition := range response.Topics[0].Partitions {
		harness.Check(t, kerr.ErrorForCode(partition.ErrorCode))
	}
}
