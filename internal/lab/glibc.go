package lab

import (
	"fmt"

	"snowiz/internal/proc"
)

// simulateGetconf answers `getconf GNU_LIBC_VERSION` for the simulated workstation.
func (l *Lab) simulateGetconf(c proc.Command) error {
	w, err := l.World()
	if err != nil {
		return err
	}
	if len(c.Args) != 1 || c.Args[0] != "GNU_LIBC_VERSION" {
		return fmt.Errorf("the demo's getconf does not simulate %q", c.Args)
	}
	_, err = fmt.Fprintln(c.Stdout, "glibc", w.Network.WorkstationGlibc())
	return err
}
