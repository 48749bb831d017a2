package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"snowiz/internal/lab/installer"
	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
	"snowiz/internal/proc"
)

// programFlag is the first argument of a process that is to act as a simulated program. An
// argument, unlike the environment, is not handed on to that program's own children.
const programFlag = "--demo-program"

// program is the second argument: which program to simulate, and in which lab.
type program struct {
	Program, Release string
	Settings         world.Settings
}

// Runner returns a runner of the lab's simulated programs, which refuses all
// others. Each but ssh and getconf is a real child process, started through real.
func (l *Lab) Runner(real proc.Runner) proc.Runner {
	return func(ctx context.Context, c proc.Command) error {
		if c.Path == "ssh" {
			return l.simulateSSH(ctx, c)
		}
		if c.Path == "getconf" {
			return l.simulateGetconf(c)
		}
		r, err := readProgramHeader(c.Path)
		if err != nil {
			return err
		}
		if l.options.Self == "" {
			return errors.New("the demo lab does not know snowiz's executable")
		}
		l.tap.Points.Child(append([]string{c.Path}, c.Args...))
		r.Settings = l.settings
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		c.Path, c.Args = l.options.Self, append([]string{programFlag, string(encoded)}, c.Args...)
		return real(ctx, c)
	}
}

// readProgramHeader returns the program that a file from the lab's mirror stands for.
func readProgramHeader(path string) (r program, err error) {
	if !strings.Contains(path, "/") {
		return r, fmt.Errorf("the demo runs no real program: %w", &exec.Error{Name: path, Err: exec.ErrNotFound})
	}
	if _, err := exec.LookPath(path); err != nil {
		return r, err
	}
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(bufio.NewReader(file), mirror.ProgramHeader+"%s %s", &r.Program, &r.Release); err != nil {
		return r, fmt.Errorf("the demo runs no real program, and %s is not from its mirror", path)
	}
	return r, nil
}

// RunProgram runs a simulated program if args, which are os.Args, ask for one.
func RunProgram(args []string, getenv func(string) string, stdout, stderr io.Writer) (code int, ok bool) {
	var r program
	if len(args) < 3 || args[1] != programFlag || json.Unmarshal([]byte(args[2]), &r) != nil {
		return 0, false
	}
	args = args[3:]
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	program := installer.Program{Settings: r.Settings, Release: r.Release, Getenv: getenv, Stdout: stdout, Stderr: stderr}
	switch {
	case r.Program == "openshift-install":
		return program.Run(ctx, args), true
	case r.Program == "oc" && len(args) >= 3 && slices.Equal(args[:3], []string{"adm", "node-image", "create"}):
		return program.NodeImage(ctx, args[3:]), true
	case r.Program == "oc" && len(args) > 0 && args[0] == "version":
		fmt.Fprintln(stdout, "Client Version:", r.Release)
		return 0, true
	}
	fmt.Fprintf(stderr, "error: the demo's %s does not simulate that command\n", r.Program)
	return 1, true
}
