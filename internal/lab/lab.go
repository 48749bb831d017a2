// Package lab owns the simulated outside world of the demo and the tests:
// Proxmox, the DNS providers, ACME, the download sites, the installer and the
// cluster. It runs inside snowiz, on loopback, and keeps its state in a folder
// that several processes may share.
package lab

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/opnsense"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Options say where a lab lives and how it behaves in this run.
type Options struct {
	Dir         string
	InstallTime time.Duration
	Fault       string
	Self        string              // snowiz's executable, which also acts as the simulated programs
	Getenv      func(string) string // for the SNOWIZ_LAB_ settings; os.Getenv if nil
	Unbound     *Unbound
	RealGuests  bool // the caller boots each VM that is on, and reports when it goes off
}

// Unbound is a real resolver, run by a test, that takes the simulated one's place.
type Unbound struct {
	Address string // its loopback address and port, to which queries for the firewall go
	// Restart is called on Open and on each reconfigure, with a file to include.
	// It reports whether Unbound runs afterwards.
	Restart func(config string) bool
}

// Lab is an open lab.
type Lab struct {
	options  Options
	settings world.Settings
	store    *world.Store
	keys     *certs.Keys
	tap      *tap.Tap
	firewall *opnsense.Server
	servers  servers
	quiet    cluster.Quiet

	stopProfile func() error
}

// Open creates the lab in o.Dir, or opens the one that is there.
func Open(o Options) (*Lab, error) {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	settings, err := readSettings(o)
	if err != nil {
		return nil, err
	}
	points, err := tap.NewPoints(o.Getenv)
	if err != nil {
		return nil, err
	}
	l := &Lab{options: o, settings: settings, store: world.NewStore(settings.Dir, node.NextEvent(settings.Fault))}
	l.tap = &tap.Tap{Log: l.path("requests.jsonl"), Latency: settings.Latency, Points: points}
	l.firewall = &opnsense.Server{Store: l.store, Fault: settings.Fault, InstallTime: settings.InstallTime}
	if err := l.prepare(); err != nil {
		return nil, fmt.Errorf("open the demo lab in %s: %w", settings.Dir, err)
	}
	if o.Unbound != nil {
		l.firewall.Restart = o.Unbound.Restart
		if err := l.Update(l.firewall.Reconfigure); err != nil {
			return nil, err
		}
	}
	if l.stopProfile, err = startProfile(o.Getenv("SNOWIZ_LAB_PROFILE")); err != nil {
		return nil, err
	}
	return l, nil
}

// Close stops the lab's servers. Its world stays.
func (l *Lab) Close() error { return errors.Join(l.servers.close(), l.stopProfile()) }

// Dir returns the lab's folder.
func (l *Lab) Dir() string { return l.settings.Dir }

// AnswersPath returns the answers file that fits the lab.
func (l *Lab) AnswersPath() string { return l.path("answers.yaml") }

// StateDir returns snowiz's state folder within the lab.
func (l *Lab) StateDir() string { return l.path("state") }

// CacheDir returns snowiz's download cache within the lab.
func (l *Lab) CacheDir() string { return l.path("cache") }

func (l *Lab) path(names ...string) string {
	return filepath.Join(l.settings.Dir, filepath.Join(names...))
}

// Roots stands for the system's CAs. Proxmox and OPNsense sign their own certificates.
func (l *Lab) Roots() *x509.CertPool { return certs.Pool(l.keys.Root.Cert) }

// Around runs a write to snowiz's state, with a point for tests on either side.
func (l *Lab) Around(what string, write func() error) error { return l.tap.Points.Around(what, write) }

// Parallel returns how many steps may run at once: as many as are wanted, or one while points are named by step.
func (l *Lab) Parallel(wanted int) int {
	if l != nil && l.tap.Points.ByStep() {
		return 1
	}
	return wanted
}

// BeginStep tells the lab which step the points that follow belong to.
func (l *Lab) BeginStep(id string) { l.tap.Points.BeginStep(id) }

// World returns the world as it is now. Callers must not change it.
func (l *Lab) World() (*world.World, error) { return l.store.Read() }

// Update changes the world. As on a real firewall, changed rows reach the
// resolver only with Reconfigure.
func (l *Lab) Update(change func(*world.World)) error {
	return l.store.Update(func(w *world.World) error { change(w); return nil })
}

// Reconfigure restarts the firewall's resolver on the saved rows.
func (l *Lab) Reconfigure() error { return l.Update(l.firewall.Reconfigure) }

// Finished reports whether the lab has a cluster whose install is complete, and none under way.
func (l *Lab) Finished() bool {
	w, err := l.World()
	if err != nil {
		return false
	}
	var complete []bool
	for _, vm := range w.VMs {
		if vm.Guest != nil {
			complete = append(complete, node.Of(vm, l.settings.Fault, time.Now()).Progress == node.Complete)
		}
	}
	return len(complete) > 0 && !slices.Contains(complete, false)
}

// Requests returns the request log of every run so far.
func (l *Lab) Requests() ([]tap.Entry, error) {
	data, err := os.ReadFile(l.tap.Log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []tap.Entry
	for line := range bytes.Lines(data) {
		var entry tap.Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("read %s: %w", l.tap.Log, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
