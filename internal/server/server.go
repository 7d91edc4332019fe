// Package server serves the metrics and probes of a long-running command, and its own routes.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"analyzerd/internal/metric"
	"analyzerd/internal/plain"
)

// Options says where to listen.
type Options struct {
	Address string
	// ConfigFile sets up TLS and authentication, in exporter-toolkit's format.
	ConfigFile string
	// ProbeAddress, if set, serves the probes alone, with neither TLS nor authentication.
	ProbeAddress string
	// Version labels the build's metric.
	Version string
}

// Server holds its addresses from Listen until Serve returns or Close is called.
type Server struct {
	// Registry is what /metrics shows. It starts with the process's own metrics.
	Registry *prometheus.Registry

	configFile   string
	log          *slog.Logger
	routes       *http.ServeMux
	main, probes net.Listener
}

var buildInfo = metric.Gauge("analyzerd_build_info", "Always 1; the labels say which build runs.", "version", "goversion")

// Listen checks the web configuration and takes the addresses.
func Listen(options Options, log *slog.Logger) (*Server, error) {
	if err := web.Validate(options.ConfigFile); err != nil {
		return nil, fmt.Errorf("--web.config.file %s: %w", options.ConfigFile, err)
	}
	s := &Server{Registry: prometheus.NewRegistry(), configFile: options.ConfigFile, log: log, routes: http.NewServeMux()}
	s.Registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		metric.Collector(func(out chan<- prometheus.Metric) { out <- buildInfo.Of(1, options.Version, runtime.Version()) }),
	)
	s.Handle("GET /metrics", promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{
		ErrorLog:      slog.NewLogLogger(log.Handler(), slog.LevelError),
		ErrorHandling: promhttp.ContinueOnError,
	}))
	var err error
	if s.main, err = net.Listen("tcp", options.Address); err != nil {
		return nil, fmt.Errorf("--web.listen-address: %w", err)
	}
	if options.ProbeAddress != "" {
		if s.probes, err = net.Listen("tcp", options.ProbeAddress); err != nil {
			s.Close()
			return nil, fmt.Errorf("--web.probe-address: %w", err)
		}
	}
	return s, nil
}

// Address is where the main listener is, with the port that it was given.
func (s *Server) Address() string { return s.main.Addr().String() }

// Handle adds a route, by an http.ServeMux pattern, to the main listener.
func (s *Server) Handle(pattern string, handler http.Handler) { s.routes.Handle(pattern, handler) }

// Close gives the addresses up.
func (s *Server) Close() {
	_ = s.main.Close()
	if s.probes != nil {
		_ = s.probes.Close()
	}
}

// Serve answers until ctx ends, then returns nil. ready says why the process is not ready, or nil.
func (s *Server) Serve(ctx context.Context, ready func() error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serve(ctx, s.main, withProbes(s.routes, ready), s.configFile) })
	if s.probes != nil {
		group.Go(func() error { return s.serve(ctx, s.probes, withProbes(http.NewServeMux(), ready), "") })
	}
	return group.Wait()
}

func (s *Server) serve(ctx context.Context, listener net.Listener, handler http.Handler, configFile string) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &configFile}, s.log); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
	}
	return nil
}

func withProbes(routes *http.ServeMux, ready func() error) http.Handler {
	routes.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "healthy") })
	routes.HandleFunc("GET /-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, "not ready: "+plain.Lines(err.Error()), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	return routes
}

// ChecksPasswords reports whether a web configuration names users. It is read anew, as it is for each request.
func ChecksPasswords(configFile string) bool {
	var config struct {
		Users map[string]string `yaml:"basic_auth_users"`
	}
	data, err := os.ReadFile(configFile)
	return err == nil && yaml.Unmarshal(data, &config) == nil && len(config.Users) > 0
}
