// Package metric declares series that are built at scrape time, with bounded labels.
//
// Write every metric's name in the code as one whole string, in a call of Gauge or Counter:
// a test finds them so, and holds them against the docs, the rules and the dashboard.
package metric

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"analyzerd/internal/plain"
)

// MaxLabel is the most bytes in a label's value.
const MaxLabel = 200

// Family is a metric's name, type and label names.
type Family struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
}

// Gauge declares a gauge.
func Gauge(name, help string, labels ...string) Family {
	return Family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

// Counter declares a counter.
func Counter(name, help string, labels ...string) Family {
	return Family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

// Of returns one series. The labels' values may be any text.
func (f Family) Of(value float64, labels ...string) prometheus.Metric {
	bounded := make([]string, len(labels))
	for i, label := range labels {
		bounded[i] = bound(label)
	}
	return prometheus.MustNewConstMetric(f.desc, f.valueType, value, bounded...)
}

// If returns a series that is 1 or 0.
func (f Family) If(condition bool, labels ...string) prometheus.Metric {
	if condition {
		return f.Of(1, labels...)
	}
	return f.Of(0, labels...)
}

// bound makes text short, printable UTF-8. What it had to change ends in a hash, since
// two values that became one would be a duplicate series, and fail the whole scrape.
func bound(text string) string {
	clean := plain.Line(text)
	if clean == text && len(text) <= MaxLabel {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	suffix := fmt.Sprintf("~%x", sum[:6])
	return strings.ToValidUTF8(clean[:min(len(clean), MaxLabel-len(suffix))], "") + suffix
}

// Sentence fits prose into a label, cut after a word. Another label must tell the series apart.
func Sentence(text string) string {
	const more = " …"
	if text = plain.Line(text[:min(len(text), 2*MaxLabel)]); len(text) <= MaxLabel {
		return text
	}
	text = strings.ToValidUTF8(text[:MaxLabel-len(more)], "")
	if space := strings.LastIndexByte(text, ' '); space > 0 {
		text = text[:space]
	}
	return text + more
}

// Collector makes a prometheus.Collector of a function.
type Collector func(out chan<- prometheus.Metric)

// Describe describes nothing, since the series come and go.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) { c(out) }
