package remote

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"snowiz/internal/proc"
)

// maxSocketPath is what macOS allows, less the suffix that ssh adds while it binds.
const maxSocketPath = 103 - 17

// Share opens one connection for the returned Host's commands to share, until
// stop is called. Its socket is in dir, which must be private and empty.
//
// The connection is an ordinary child, and so dies with snowiz; ControlPersist
// would leave a daemon behind. While it is not up, commands connect by themselves.
func (h Host) Share(ctx context.Context, dir string) (shared Host, stop func()) {
	socket := filepath.Join(dir, "s")
	if len(socket) > maxSocketPath {
		return h, func() {}
	}
	master := h
	master.Options = slices.Concat(h.Options, []string{"-N", "-o", "ControlMaster=yes", "-o", "ControlPersist=no", "-o", pathOption("ControlPath", socket)})
	h.Options = slices.Concat(h.Options, []string{"-o", "ControlMaster=no", "-o", pathOption("ControlPath", socket)})

	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { _ = master.Runner(ctx, proc.Command{Path: "ssh", Args: master.arguments()}) })
	return h, func() { cancel(); wg.Wait() }
}
