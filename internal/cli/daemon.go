package cli

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"analyzerd/internal/client"
)

// daemonPasswordVariable is no flag, so that the password shows in no list of processes.
const daemonPasswordVariable = "ANALYZERD_DAEMON_PASSWORD"

// daemonFlags say how to reach a running daemon.
type daemonFlags struct{ client.Access }

func (d *daemonFlags) register(flags *pflag.FlagSet, name string) {
	d.Flag = "--" + name
	flags.StringVar(&d.URL, name, "", "ask the daemon at this `URL` instead of reading input")
	flags.StringVar(&d.CAFile, name+".tls.ca-file", "", "the PEM certificates to trust instead of the system's")
	flags.StringVar(&d.CertFile, name+".tls.cert-file", "", "a PEM client certificate")
	flags.StringVar(&d.KeyFile, name+".tls.key-file", "", "the client certificate's PEM key")
	flags.StringVar(&d.Username, name+".username", "", "the user for the daemon's basic authentication")
	flags.StringVar(&d.PasswordFile, name+".password-file", "", "a file that holds that user's password; or set "+daemonPasswordVariable)
}

func (d *daemonFlags) connect(paths []string) (*client.Daemon, error) {
	if len(paths) > 0 {
		return nil, fmt.Errorf("give either %s or paths to read, not both", d.Flag)
	}
	d.Password = os.Getenv(daemonPasswordVariable)
	return client.New(d.Access)
}
