package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"snowiz/internal/proc"
	"snowiz/internal/proxmox"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// World is everything outside the process. The demo replaces it with the lab.
type World struct {
	Net      wire.Network
	Run      proc.Runner
	Self     string // snowiz's own executable
	CacheDir string // downloads, shared between clusters
	// FreeSpace is this package's FreeSpace, except in the demo.
	FreeSpace func(path string) (device string, free int64, err error)
	Redactor  *secret.Redactor
	Pace      Pace
	VMs       *proxmox.Cache // what this run has read about other VMs; nil shares nothing
}

// Pace holds the times that depend on how fast the world moves.
type Pace struct {
	Poll       time.Duration // between polls of something that takes seconds
	Watch      time.Duration // between polls of the install
	Check      time.Duration // the limit of each check
	Probe      time.Duration // how long an address has to answer
	Silence    time.Duration // from power-on until a silent node is suspect
	Validation time.Duration // how long a validation may fail before it is reported
	Stable     time.Duration // how long the operators must stay healthy after a change
	Stall      time.Duration // if set, stands in for install.stallTimeout
}

// RealPace is the pace of real machines.
func RealPace() Pace {
	return Pace{
		Poll: time.Second, Watch: 5 * time.Second, Check: 15 * time.Second, Probe: 700 * time.Millisecond,
		Silence: 5 * time.Minute, Validation: 2 * time.Minute, Stable: 90 * time.Second,
	}
}

// FreeSpace names the file system that a path is or will be on, and its free bytes.
func FreeSpace(path string) (device string, free int64, err error) {
	info, err := os.Stat(path)
	for errors.Is(err, fs.ErrNotExist) {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	var stat syscall.Statfs_t
	if err == nil {
		err = syscall.Statfs(path, &stat)
	}
	if err != nil {
		return "", 0, fmt.Errorf("measure the free space of %s: %w", path, err)
	}
	return fmt.Sprint(info.Sys().(*syscall.Stat_t).Dev), int64(stat.Bavail) * int64(stat.Bsize), nil //nolint:unconvert // the types differ between systems
}
