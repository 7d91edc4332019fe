package kafka

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"analyzerd/internal/broker"
	"analyzerd/internal/testkit"
)

func awaitProblem(t *testing.T, m *member, words string) {
	t.Helper()
	eventually(t, words, func() bool {
		h := m.Health()
		return strings.Contains(h.Problem, words) && !h.Ready && h.Behind && h.Errors > 0
	})
}

func TestAMissingTopicIsNamedAndNotCreated(t *testing.T) {
	f := newFake(t, 1)
	options := testOptions()
	options.Topics = []string{topic, "mistyped"}
	m := f.join(t, options, newMemory())
	awaitProblem(t, m, `topic "mistyped" does not exist`)
	producer := broker.NewProducer(f.connection, "mistyped", "prod")
	defer producer.Close()
	for _, err := range []error{producer.Send(t.Context(), nil), Replay(t.Context(), f.connection, options, Window{}, nil)} {
		if err == nil || !strings.Contains(err.Error(), `topic "mistyped" does not exist`) {
			t.Errorf("got %v", err)
		}
	}
	check(t, f.CreateTopic("mistyped", 1, nil)) // This fails if it exists.
	check(t, producer.Send(t.Context(), forwarded("prod", 1)))
	awaitCounts(t, prod(1), m)
}

func TestAnUnreachableBrokerIsNamed(t *testing.T) {
	f := newFake(t, 1)
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, map[string]int64{}, m)
	f.Close()
	awaitProblem(t, m, "broker unreachable ("+f.connection.Brokers()[0])
}

func TestARefusedGroupStaysNamedUntilItIsJoined(t *testing.T) {
	f := newFake(t, 1)
	var member atomic.Pointer[member]
	var refusals atomic.Int64
	f.ControlKey(int16(kmsg.FindCoordinator), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		attempt := refusals.Add(1)
		if m := member.Load(); attempt == 3 && !strings.Contains(m.Health().Problem, "Group Authorization Failed") {
			t.Errorf("between attempts: %+v", m.Health())
		}
		response := request.ResponseKind().(*kmsg.FindCoordinatorResponse)
		response.ErrorCode = kerr.GroupAuthorizationFailed.Code
		return response, nil, attempt <= 3
	})
	member.Store(f.join(t, testOptions(), newMemory()))
	awaitCounts(t, map[string]int64{}, member.Load())
}

func TestTLSWithSCRAMAndARotatedPassword(t *testing.T) {
	dir := t.TempDir()
	certificate := must(testkit.NewCertificate(dir))
	f := newFake(t, 1, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "analyzer", "right"), kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile))}, ClientAuth: tls.RequireAnyClientCert,
	}))
	settings := broker.Settings{
		Brokers: f.ListenAddrs(), CertFile: certificate.CertFile, KeyFile: certificate.KeyFile,
		Mechanism: "scram-sha-256", Username: "analyzer", PasswordFile: filepath.Join(dir, "password"),
	}
	check(t, os.WriteFile(settings.PasswordFile, []byte("wrong"), 0o600))
	if err := Replay(t.Context(), must(broker.Connect(settings)), testOptions(), Window{}, nil); err == nil || !strings.Contains(err.Error(), "is not trusted") {
		t.Errorf("without the CA: %v", err)
	}

	settings.CAFile = certificate.CertFile
	f.connection = must(broker.Connect(settings))
	m := f.join(t, testOptions(), newMemory())
	awaitProblem(t, m, "SASL") // kfake hangs up where Kafka names the fault.
	check(t, os.WriteFile(settings.PasswordFile, []byte("\ufeffright\r\n"), 0o600))
	f.write(t, partition{topic, 0}, "", auditLines(1)...)
	awaitCounts(t, prod(1), m)
}
