package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"snowiz/test/rig"
)

func TestNeitherAClosedPipeNorAHangUpUnderNohupEndsARun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.Command("--non-interactive", "--only=vm,local-dns")
	nohup, err := exec.LookPath("nohup")
	r.Check(err)
	cmd.Path, cmd.Args = nohup, append([]string{nohup}, cmd.Args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	r.Check(err)
	r.Check(cmd.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	r.Check(err)
	r.Check(output.Close())
	r.Check(cmd.Process.Signal(syscall.SIGHUP))
	_ = cmd.Wait() // the exit code is checked instead
	if code := cmd.ProcessState.ExitCode(); code != 1 || !strings.Contains(stderr.String(), "finished, but its output is incomplete") {
		t.Errorf("exit %d: %s", code, &stderr)
	}
	if len(r.OwnVMs()) != 1 || ownRecords(r) != 4 {
		t.Errorf("the run did not finish:\n%s", r.Inventory())
	}
}

func TestAFailedWriteToStandardOutputFailsTheCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	unwritable, err := os.Open(r.AnswersPath())
	r.Check(err)
	defer unwritable.Close()
	for _, args := range []string{"validate", "list", "list --output=json", "schema", "--help", "--version", "completion bash"} {
		cmd := r.Command(strings.Fields(args)...)
		var stderr bytes.Buffer
		cmd.Stdout, cmd.Stderr = unwritable, &stderr
		_ = cmd.Run() // the exit code is checked instead
		if code := cmd.ProcessState.ExitCode(); code != 1 || !strings.Contains(stderr.String(), "output is incomplete") {
			t.Errorf("snowiz %s: exit %d: %s", args, code, &stderr)
		}
	}
}

func TestASignalEndsABlockedRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fifo := filepath.Join(r.Home, "fifo")
	r.Check(syscall.Mkfifo(fifo, 0o600))
	r.Answer("proxmox.tokenSecret", "file:"+fifo)
	for _, c := range []struct {
		signal syscall.Signal
		args   []string
	}{
		{syscall.SIGTERM, []string{"--non-interactive", fifo}},
		{syscall.SIGINT, []string{"import", fifo}},
		{syscall.SIGINT, []string{"plan"}}, // the secret is in the FIFO
	} {
		cmd := r.Command(c.args...)
		wait := r.Start(cmd)
		var writer *os.File
		r.Await("snowiz to open the FIFO", func() bool {
			writer, _ = os.OpenFile(fifo, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return writer != nil
		})
		r.Check(cmd.Process.Signal(c.signal))
		wait().Exits(130)
		r.Check(writer.Close())
	}
}
