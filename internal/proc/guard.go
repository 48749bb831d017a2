package proc

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// GuardName is the program name under which snowiz runs as a guard.
const GuardName = "snowiz-guard"

// Guard is the main function of a guard process. It leads the process group of one
// child and reads a pipe from snowiz. The pipe closes when the child is done or
// snowiz dies, SIGKILL included; the guard then ends the group. Unlike Linux's
// parent-death signal, this reaches grandchildren and works on macOS.
func Guard(pipe io.Reader) {
	_, _ = io.Copy(io.Discard, pipe)
	// A group has its leader's ID, so this reaches nothing unless the guard leads one.
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
}

func startGuard(self string, env []string) (group int, release func(), err error) {
	guard := &exec.Cmd{Path: self, Args: []string{GuardName}, Env: env, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	pipe, err := guard.StdinPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := guard.Start(); err != nil {
		return 0, nil, err
	}
	return guard.Process.Pid, func() {
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		_ = pipe.Close()
		_ = guard.Wait()
	}, nil
}
