package main

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"analyzerd/e2e/harness"
)

func TestCtrlCEndsMakeDemoLiveCleanly(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the demo")
	}
	demo := exec.CommandContext(t.Context(), "make", "--no-print-directory", "demo-live", "DEMO_FLAGS=-address=127.0.0.1:0")
	demo.Dir, demo.SysProcAttr = harness.Root(t), &syscall.SysProcAttr{Setpgid: true}
	out, err := demo.StdoutPipe()
	harness.Check(t, err)
	demo.Stderr = demo.Stdout
	harness.Check(t, demo.Start())
	lines := bufio.NewReader(out)
	for line := ""; !strings.Contains(line, "msg=started"); {
		line, err = lines.ReadString('\n')
		harness.Check(t, err)
	}
	// A terminal signals the whole group.
	harness.Check(t, syscall.Kill(-demo.Process.Pid, syscall.SIGINT))
	rest, err := io.ReadAll(lines)
	harness.Check(t, err)
	_ = demo.Wait() // make passes the signal on to itself.
	if !strings.HasSuffix(string(rest), "msg=stopped\n") {
		t.Errorf("it ends with:\n%s", rest)
	}
}
