// Package pins holds snowiz to what users and their scripts rely on: the steps,
// the checks and the writes to Proxmox of each set-up, as golden files in testdata.
//
// After a change that is meant to be seen, run `go test ./test/pins -update`
// and review the difference.
package pins

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/test/rig"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) { rig.Main(m) }

// compareGolden fails the test unless testdata/NAME.golden holds got.
func compareGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if string(want) != got {
		diff := exec.Command("diff", "-u", path, "-")
		diff.Stdin = strings.NewReader(got)
		out, _ := diff.CombinedOutput() // it exits 1 for a difference
		t.Errorf("%s no longer matches:\n%s", path, out)
	}
}
