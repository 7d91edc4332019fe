package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"analyzerd/bench/internal/measure"
	"analyzerd/internal/verdict"
)

// check times a pre-flight check beside a replay of the same log and dump.
func (b *bench) check() error {
	log, err := b.largeLog()
	if err != nil {
		return err
	}
	fmt.Printf("\nA check over the audit log of %d MiB\n", b.size>>20)
	// Applying every role and binding again is the largest change there is.
	dump := filepath.Join(b.root, "testdata/recordings/healthy/objects/rbac.yaml")
	checks := func() (measure.Usage, error) {
		cmd := exec.Command(b.binary, "check", "--output=json", "--apply", dump, log, dump)
		var out bytes.Buffer
		cmd.Stdout = &out
		// The log has more permissions in use than are remembered, so the check ends by saying that it cannot tell.
		usage, err := measure.Run(cmd, 0, 1, 2)
		var check verdict.Check
		if err = errors.Join(err, json.Unmarshal(out.Bytes(), &check)); err == nil && check.Coverage.AuditEvents != b.events {
			err = fmt.Errorf("it read %d of %d events", check.Coverage.AuditEvents, b.events)
		}
		return usage, err
	}
	results, err := b.race(checks, b.replay(func(*verdict.Report) error { return nil }, nil, log, dump))
	if err != nil {
		return err
	}
	show("analyzerd check", results[0])
	show("analyzerd replay", results[1])
	b.require("time over replay's", ratio(results[0].Wall, results[1].Wall), 1.2)
	return nil
}
