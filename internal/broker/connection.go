// Package broker reaches Kafka for those who write to it and those who read from it:
// addresses, TLS, SASL, single requests and a producer. It knows nothing of what messages hold.
package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"analyzerd/internal/config"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

const (
	clientID    = "analyzerd"
	dialTimeout = 5 * time.Second
)

// PasswordVariable is the environment variable that may hold the SASL password.
const PasswordVariable = "ANALYZERD_KAFKA_SASL_PASSWORD"

// Settings say how to reach the brokers.
type Settings struct {
	Brokers []string
	// TLS is implied by any of the files.
	TLS                       bool
	CAFile, CertFile, KeyFile string
	// Mechanism is PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, in any case; or empty.
	Mechanism, Username string
	// PasswordFile wins over Password.
	PasswordFile, Password string
}

// Connection holds checked Settings.
type Connection struct {
	brokers []string
	tls     *tls.Config
	sasl    sasl.Mechanism
}

// Connect checks the settings and their files. It opens no connection yet.
func Connect(s Settings) (*Connection, error) {
	if len(s.Brokers) == 0 {
		return nil, errors.New("--kafka.brokers is required")
	}
	c := &Connection{}
	for _, broker := range s.Brokers {
		broker = strings.TrimSpace(broker)
		if _, port, err := net.SplitHostPort(broker); err != nil || port == "" || strings.Contains(broker, "/") {
			return nil, fmt.Errorf("--kafka.brokers %q: write host:port", broker)
		}
		c.brokers = append(c.brokers, broker)
	}
	var err error
	if c.tls, err = s.tlsConfig(); err != nil {
		return nil, err
	}
	if s.Mechanism == "" {
		if s.Username != "" || s.PasswordFile != "" {
			return nil, errors.New("a SASL user or password needs --kafka.sasl.mechanism")
		}
		return c, nil
	}
	if _, err := s.mechanism(); err != nil {
		return nil, err
	}
	c.sasl = login{s}
	return c, nil
}

func (s Settings) tlsConfig() (*tls.Config, error) {
	if !s.TLS && s.CAFile == "" && s.CertFile == "" && s.KeyFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--kafka.tls.ca-file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--kafka.tls.ca-file: %s holds no PEM certificate", s.CAFile)
		}
	}
	if (s.CertFile == "") != (s.KeyFile == "") {
		return nil, errors.New("--kafka.tls.cert-file and --kafka.tls.key-file go together")
	}
	if s.CertFile != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
			return &certificate, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("--kafka.tls.cert-file and --kafka.tls.key-file: %w", err)
		}
	}
	return config, nil
}

func (s Settings) mechanism() (sasl.Mechanism, error) {
	password := s.Password
	if s.PasswordFile != "" {
		var err error
		if password, err = config.ReadSecret("--kafka.sasl.password-file", s.PasswordFile); err != nil {
			return nil, err
		}
	}
	algorithms := map[string]scram.Algorithm{"PLAIN": nil, "SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}
	algorithm, known := algorithms[strings.ToUpper(s.Mechanism)]
	switch {
	case !known:
		return nil, fmt.Errorf("--kafka.sasl.mechanism %q: choose PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", s.Mechanism)
	case s.Username == "":
		return nil, errors.New("--kafka.sasl.mechanism needs --kafka.sasl.username")
	case password == "":
		return nil, errors.New("--kafka.sasl.mechanism needs a password in --kafka.sasl.password-file or " + PasswordVariable)
	case algorithm == nil:
		return plain.Mechanism{Username: s.Username, Password: password}, nil
	}
	mechanism, err := scram.Mechanism(algorithm, s.Username, password)
	if err != nil { // Its text would quote the password.
		return nil, errors.New("the SASL user or password has a character that SCRAM forbids")
	}
	return mechanism, nil
}

// login reads the password for each connection, so that a rotated one needs no restart.
type login struct{ settings Settings }

func (l login) Name() string { return strings.ToUpper(l.settings.Mechanism) }

func (l login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	mechanism, err := l.settings.mechanism()
	if err != nil {
		return nil, nil, err
	}
	return mechanism.Start(ctx)
}

// Brokers returns the addresses to ask first.
func (c *Connection) Brokers() []string { return c.brokers }

// Dialer is for the parts of kafka-go that take no transport, such as consumer groups.
func (c *Connection) Dialer() *kafkago.Dialer {
	return &kafkago.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: c.tls, SASLMechanism: c.sasl}
}

// Explain puts the likely cause before an error of the library.
func (c *Connection) Explain(err error) error {
	brokers := strings.Join(c.brokers, ",")
	var network *net.OpError
	var unverified *tls.CertificateVerificationError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		return fmt.Errorf("authentication failed at %s: check the SASL user name and password: %w", brokers, err)
	case errors.As(err, &unverified):
		return fmt.Errorf("the certificate of %s is not trusted: check --kafka.tls.ca-file: %w", brokers, err)
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && (network.Op == "dial" || network.Timeout()):
		return fmt.Errorf("broker unreachable (%s): %w", brokers, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), network != nil:
		return fmt.Errorf("the broker (%s) closed the connection; if this lasts, check the TLS and SASL flags: %w", brokers, err)
	}
	return err
}
