package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/source/kube"
)

// kubeFlags are --kube and its companions.
type kubeFlags struct {
	kube.Options
	on              bool
	config, context string
}

func (k *kubeFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&k.on, "kube", false, "read RBAC, service accounts and what installers recorded from the cluster's API")
	k.registerCluster(flags, "; implies --kube")
}

// registerCluster adds the flags that choose the cluster, with a remark for their help.
func (k *kubeFlags) registerCluster(flags *pflag.FlagSet, remark string) {
	flags.StringVar(&k.config, "kube.config", "", "the kubeconfig `file`"+remark+" (default $KUBECONFIG, ~/.kube/config, then the pod's own account)")
	flags.StringVar(&k.context, "kube.context", "", "the kubeconfig context's `name`"+remark+" (default the current one)")
	flags.BoolVar(&k.ReleaseSecrets, "kube.release-secrets", false, "also read the Secrets in which installers such as Helm keep their releases; only kinds, names and RBAC are kept of them"+remark)
}

func (k *kubeFlags) enabled() bool {
	return k.on || k.config != "" || k.context != "" || k.ReleaseSecrets
}

// connect also hands client-go's own messages to log, in place of standard error.
func (k *kubeFlags) connect(log *slog.Logger) (*rest.Config, error) {
	klog.SetSlogLogger(log)
	return kube.LoadConfig(k.config, k.context)
}

func (k *kubeFlags) source(log *slog.Logger) (feed.Source, error) {
	config, err := k.connect(log)
	if err != nil {
		return nil, fmt.Errorf("--kube: %w", err)
	}
	source, err := kube.New(config, k.Options, log)
	if err != nil {
		return nil, fmt.Errorf("--kube: %w", err)
	}
	return source, nil
}

// snapshot emits the cluster's objects once, as a dump would.
func (k *kubeFlags) snapshot(ctx context.Context, emit func([]event.Event)) error {
	config, err := k.connect(slog.New(slog.DiscardHandler))
	if err == nil {
		err = kube.Snapshot(ctx, config, k.Options, emit)
	}
	if err != nil {
		return fmt.Errorf("--kube: %w", err)
	}
	return nil
}
