// Command generate writes the files that derive from others: the chart's copy of the
// alert rules, and deploy/manifests. Run it from the repository's root, with helm on PATH.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	chart     = "deploy/chart"
	manifests = "deploy/manifests"
	rules     = "deploy/monitoring/rules.yaml"
	rulesCopy = chart + "/files/rules.yaml"
	banner    = "# Written by `go run ./deploy/generate` from deploy/chart. Do not edit.\n"

	kubeadm    = " --values " + chart + "/presets/kubeadm.yaml"
	openshift  = " --values " + chart + "/presets/openshift.yaml"
	central    = "--set mode=central,cluster=my-cluster,kafka.brokers={kafka.kafka.svc:9092}"
	monitoring = "--set monitoring.podMonitor=true,monitoring.prometheusRule=true,monitoring.scrapeRole=true --show-only templates/monitoring.yaml"
)

// variants maps each folder of deploy/manifests to helm's arguments for it.
var variants = map[string]string{
	"daemonset":            kubeadm,
	"daemonset-openshift":  openshift,
	"central":              central + kubeadm,
	"central-openshift":    central + openshift,
	"sidecar":              "--set mode=sidecar" + kubeadm,
	"sidecar-openshift":    "--set mode=sidecar,kube.enabled=false" + openshift,
	"monitoring":           monitoring + kubeadm,
	"monitoring-openshift": monitoring + openshift,
}

// patchFiles names the files for the patches that sidecar mode puts into a ConfigMap.
var patchFiles = map[string]string{"kube-apiserver": "kube-apiserver+json.yaml", "operator": "operator.yaml"}

type files map[string]string

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if a file is out of date")
	flag.Parse()
	if err := run(*check); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(check bool) error {
	source, err := os.ReadFile(rules)
	if err != nil {
		return err
	}
	// The chart reads the copy, so that has to be right before anything is rendered.
	if err := reconcile(path.Dir(rulesCopy), files{rulesCopy: string(source)}, check); err != nil {
		return err
	}
	want := files{}
	for name, args := range variants {
		if err := want.render(path.Join(manifests, name), args); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return reconcile(manifests, want, check)
}

func (f files) render(dir, args string) error {
	helm := exec.Command("helm", strings.Fields("template analyzerd "+chart+" --namespace analyzerd --set createNamespace=true "+args)...)
	helm.Stderr = os.Stderr
	rendered, err := helm.Output()
	if err != nil {
		return err
	}
	var objects []string
	for document := range bytes.SplitSeq(append([]byte("\n"), rendered...), []byte("\n---\n")) {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Data     map[string]string
		}
		switch err := yaml.Unmarshal(document, &object); {
		case err != nil:
			return err
		case object.Metadata.Name == "analyzerd-patches":
			for key, patch := range object.Data {
				f[path.Join(dir, "patches", patchFiles[key])] = banner + strings.TrimSpace(patch) + "\n"
			}
		case object.Kind != "":
			_, body, _ := bytes.Cut(document, []byte("\n")) // Helm's first line names the template.
			objects = append(objects, string(bytes.TrimSpace(body))+"\n")
		}
	}
	f[path.Join(dir, "resources.yaml")] = banner + strings.Join(objects, "---\n")
	f[path.Join(dir, "kustomization.yaml")] = banner + "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n  - resources.yaml\n"
	return nil
}

// reconcile makes dir hold just the wanted files or, if check is set, says how it differs.
func reconcile(dir string, want files, check bool) error {
	have := files{}
	err := fs.WalkDir(os.DirFS("."), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		have[name] = string(content)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	all := maps.Clone(have)
	maps.Copy(all, want)
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch content, wanted := want[name]; {
		case wanted && content == have[name]:
		case check:
			problems = append(problems, fmt.Errorf("%s is out of date: run `go run ./deploy/generate`", name))
		case !wanted:
			problems = append(problems, os.Remove(name))
		default:
			problems = append(problems, os.MkdirAll(path.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return errors.Join(problems...)
}
