package installer

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
)

// startClient fails as the loader does when oc needs a newer glibc than the
// workstation has. From 4.16 on, only the rhel8 build runs with one before 2.34.
func (p *Program) startClient(w *world.World, oc string) error {
	file, err := os.Open(oc)
	if err != nil {
		return err
	}
	defer file.Close()
	var name, release, platform string
	_, _ = fmt.Fscanf(bufio.NewReader(file), mirror.ProgramHeader+"%s %s %s", &name, &release, &platform) // any other program is taken to run
	if !strings.HasPrefix(platform, "linux") {
		return nil
	}
	needs := 28
	if world.Version(release).AtLeast(4, 16) && !strings.HasSuffix(platform, "-rhel8") {
		needs = 34
	}
	if w.Network.WorkstationGlibc().AtLeast(2, needs) {
		return nil
	}
	return fmt.Errorf("command '%s image extract %s' exited with non-zero exit code 1: \noc: /lib64/libc.so.6: version `GLIBC_2.%d' not found (required by oc)",
		oc, mirror.ReleaseImage(p.Release), needs)
}
