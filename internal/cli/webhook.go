package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/pflag"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/webhook"
)

// webhookFlags are the flags of every command that takes API servers' posts.
type webhookFlags struct {
	webhook.Options
	maxBodyMiB uint16
}

func (w *webhookFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&w.Address, "webhook.listen-address", "", "take the audit events that API servers post to this `address`; beyond loopback it needs TLS and credentials")
	flags.StringVar(&w.CertFile, "webhook.tls.cert-file", "", "the webhook's PEM certificate")
	flags.StringVar(&w.KeyFile, "webhook.tls.key-file", "", "that certificate's PEM key")
	flags.StringVar(&w.ClientCAFile, "webhook.tls.client-ca-file", "", "let every client post whose certificate these PEM certificates signed")
	flags.StringVar(&w.TokenFile, "webhook.token-file", "", "let every client post that sends the token in this file")
	flags.Uint16Var(&w.maxBodyMiB, "webhook.max-body-mib", webhook.DefaultMaxBody>>20, "the largest batch that is taken, in MiB")
}

func (w *webhookFlags) enabled() bool { return w.Address != "" }

func (w *webhookFlags) source(subjects event.Subjects, log *slog.Logger) (feed.Source, error) {
	if w.maxBodyMiB == 0 {
		return nil, errors.New("--webhook.max-body-mib must be positive")
	}
	w.MaxBody, w.Parse, w.Log = int64(w.maxBodyMiB)<<20, parse.Options{Subjects: subjects}, log
	source, err := webhook.New(w.Options)
	if err != nil {
		return nil, err
	}
	log.Info("taking audit events", "address", source.Address())
	return source, nil
}
