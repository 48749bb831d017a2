package storage

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The LVM programs are stubs, which print as the real ones do.
func TestGrowScript(t *testing.T) {
	if strings.Contains(growScript, "$$") {
		t.Error("Kubernetes would halve the doubled dollar sign")
	}
	const gib = 1 << 30
	for name, c := range map[string]struct {
		disk, pool int64
		says       string
	}{
		"grown":          {100 * gib, 45 * gib, "pvresize\nlvextend -l 90%VG vg1/thin-pool-1\n"},
		"done before":    {100 * gib, 90*gib - 4<<20, "pvresize\n"},
		"not seen to be": {50 * gib, 45 * gib, "the node sees 53687091200 bytes of the disk, not 107374182400; stop and start the cluster\n"},
	} {
		dir := t.TempDir()
		err := cmp.Or(os.MkdirAll(dir+"/class/block/sdb/device", 0o755), os.WriteFile(dir+"/sdb", nil, 0o644), os.Symlink("sdb", dir+"/wwn"))
		for program, body := range map[string]string{
			"blockdev": fmt.Sprint("echo ", c.disk), "vgs": fmt.Sprintf("echo '  %d'", c.disk), "lvs": fmt.Sprintf("echo '  %d'", c.pool),
			"pvresize": "echo pvresize", "lvextend": `echo lvextend "$@"`,
		} {
			err = cmp.Or(err, os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+body), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
		script := exec.CommandContext(t.Context(), "sh", "-c", growScript, "grow", dir+"/wwn", fmt.Sprint(100*gib))
		script.Env = []string{"SYS=" + dir, "PATH=" + dir + ":" + os.Getenv("PATH")}
		out, err := script.CombinedOutput()
		rescan, _ := os.ReadFile(dir + "/class/block/sdb/device/rescan")
		if string(out) != c.says || (err == nil) != (c.disk == 100*gib) || string(rescan) != "1\n" {
			t.Errorf("%s: %v, after a rescan of %q:\n%s", name, err, rescan, out)
		}
	}
}
