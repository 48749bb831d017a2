package remote

import (
	"context"
	"io"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// LockFile is held during each Change. It is on a file system that only root writes.
const LockFile = "/run/snowiz.lock"

// underLock runs its arguments under the lock named by $0. A command outlives the
// connection that started it, so a resumed run must wait for it. Its output
// passes through cat, which takes the broken pipe in its place: cut short, a
// package manager or kubeadm would leave half its files behind.
const underLock = `exec 9>"$0" 3>&1
flock -n 9 || { echo "waiting for an earlier command on this machine to end"; flock 9 || exit; }
exit "$({ { "$@" 2>&1 3>&- 4>&- 9>&-; echo $? >&4; } | { cat >&3 2>/dev/null || cat >/dev/null; }; } 4>&1)"`

// Change runs a script that changes the machine, as root and one at a time. The
// script runs to its end even if snowiz is killed. Its output goes to the log as it comes.
func (h Host) Change(ctx context.Context, r *engine.Reporter, script Script, stdin io.Reader, args ...string) error {
	h.Root = true
	log := proc.Transcribe(func(line string) { r.Log("%s", line) })
	words := append([]string{"sh", "-c", underLock, LockFile}, script.words(args)...)
	err := h.Runner(ctx, h.command(words, stdin, log, log))
	return h.explain(ctx, script, err, log.End())
}
