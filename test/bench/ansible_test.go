//go:build bench && linux

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Seven rounds of these are the 28 tasks. After the first run they change
// nothing, as on a finished cluster.
const ansibleRound = `
  - stat: {path: "%[1]s/out%[2]d"}
  - set_fact: {item_name: n%[2]d}
  - template: {src: t.j2, dest: "%[1]s/out%[2]d"}
  - uri: {url: "%[3]s", use_proxy: false}`

// ansible runs 28 tasks on this machine, and returns how long that took and
// the peak memory of its main process, in MiB.
func ansible(b *testing.B) (runPlaybook func() (time.Duration, float64)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true}`) }))
	b.Cleanup(server.Close)
	dir := b.TempDir()
	playbook := []byte("- hosts: all\n  gather_facts: false\n  tasks:")
	for i := range 7 {
		playbook = fmt.Appendf(playbook, ansibleRound, dir, i, server.URL)
	}
	err := errors.Join(os.WriteFile(filepath.Join(dir, "play.yml"), playbook, 0o600), os.WriteFile(filepath.Join(dir, "t.j2"), []byte("name: {{ item_name }}\n"), 0o600))
	if err != nil {
		b.Fatal(err)
	}
	return func() (time.Duration, float64) {
		var out bytes.Buffer
		cmd := exec.CommandContext(b.Context(), "ansible-playbook", "-i", "localhost,", "-c", "local", "-e", "ansible_python_interpreter={{ansible_playbook_python}}", "play.yml")
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "ANSIBLE_REMOTE_TMP=" + filepath.Join(dir, "tmp"), "LC_ALL=C.UTF-8"}
		start := time.Now()
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		peak, err := waitForPeak(cmd)
		if err != nil || !bytes.Contains(out.Bytes(), []byte("ok=28")) {
			b.Fatalf("ansible-playbook: %v\n%s", err, &out)
		}
		return time.Since(start), peak
	}
}
