package broker

import (
	"strings"
	"testing"
)

func TestBadSettingsAreNamed(t *testing.T) {
	brokers := []string{"127.0.0.1:9092"}
	for want, settings := range map[string]Settings{
		"--kafka.brokers is required":  {},
		"write host:port":              {Brokers: []string{"PLAINTEXT://127.0.0.1:9092"}},
		"holds no PEM certificate":     {Brokers: brokers, CAFile: "connection.go"},
		"go together":                  {Brokers: brokers, CertFile: "tls.crt"},
		"needs --kafka.sasl.mechanism": {Brokers: brokers, Username: "analyzer"},
		"choose PLAIN":                 {Brokers: brokers, Mechanism: "GSSAPI"},
		"needs --kafka.sasl.username":  {Brokers: brokers, Mechanism: "PLAIN"},
		PasswordVariable:               {Brokers: brokers, Mechanism: "PLAIN", Username: "analyzer"},
		"SCRAM forbids":                {Brokers: brokers, Mechanism: "SCRAM-SHA-512", Username: "analyzer", Password: "hunter\x07"},
	} {
		if _, err := Connect(settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
