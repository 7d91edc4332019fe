package cli

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"analyzerd/internal/config"
	"analyzerd/internal/notify"
)

// notifyFlags say where to post openings and resolutions.
type notifyFlags struct {
	url, urlFile string
	format       choice
	groupWait    time.Duration
}

func (n *notifyFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&n.url, "notify.url", "", "post to this `URL` when a finding opens or resolves, and when the daemon is blind")
	flags.StringVar(&n.urlFile, "notify.url-file", "", "a file that holds that URL, if it is a secret")
	n.format.register(cmd, "notify.format", "", "the shape of those posts", "json", "slack")
	flags.DurationVar(&n.groupWait, "notify.group-wait", 15*time.Second, "how long to gather news before a post")
}

func (n *notifyFlags) options() (options notify.Options, err error) {
	options = notify.Options{URL: n.url, Slack: n.format.value == "slack", GroupWait: n.groupWait}
	switch {
	case n.groupWait < 0:
		return options, errors.New("--notify.group-wait must not be negative")
	case n.url != "" && n.urlFile != "":
		return options, errors.New("give either --notify.url or --notify.url-file")
	case n.urlFile != "":
		if options.URL, err = config.ReadSecret("--notify.url-file", n.urlFile); err != nil {
			return options, err
		}
	case n.url == "":
		return options, nil
	}
	options.URL = strings.TrimSpace(options.URL)
	if u, err := url.Parse(options.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL is not repeated, as it may be a secret.
		return options, errors.New("--notify.url and --notify.url-file take a URL such as https://hooks.example.com/path")
	}
	return options, nil
}
