package cli

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

// defaultDemo is the value of a --demo that names no folder.
const defaultDemo = "DIR"

// finishedMark is left in the default demo's folder by a finished install.
const finishedMark = "finished"

// realInstall is the time that --demo-time stands for.
const realInstall = 45 * time.Minute

// enterDemo swaps the world for the lab. The steps never learn of it.
func (a *app) enterDemo(installing bool, usualRoot string) (err error) {
	dir := a.demo
	switch dir {
	case "":
		return engine.Invalid("--demo= names no folder").WithHint("write --demo, or --demo=DIR")
	case defaultDemo:
		dir = filepath.Join(a.store.Root, "demo")
	}
	if err := knownFault(a.demoFault); err != nil {
		return err
	}
	if a.demo == defaultDemo && installing && lab.IsLab(dir) && os.Remove(filepath.Join(dir, finishedMark)) == nil {
		if err := lab.Reset(dir); err != nil {
			return err
		}
	}
	a.lab, err = lab.Open(lab.Options{Dir: dir, InstallTime: a.demoTime, Fault: a.demoFault, Self: a.world.Self})
	switch {
	case errors.Is(err, lab.ErrOtherFiles):
		return engine.Refused("%w", err).WithHint("name a new or empty folder with --demo=DIR")
	case err != nil:
		return err
	case a.stateDir == "" || a.demo == defaultDemo:
		a.store.Root = a.lab.StateDir()
	default:
		if err := claimForDemo(a.store, usualRoot); err != nil {
			return err
		}
	}
	a.sources.Home = a.lab.HomeDir()
	a.store.Around, a.console.Demo = a.lab.Around, true
	a.world = LabWorld(a.world, a.lab, a.demoTime)
	return nil
}

// LabWorld returns a world whose outside is the lab, and whose times are
// shortened to suit an install of the given length.
func LabWorld(w cluster.World, l *lab.Lab, installTime time.Duration) cluster.World {
	scaled := func(real, least time.Duration) time.Duration {
		return max(least, time.Duration(float64(real)*float64(installTime)/float64(realInstall)))
	}
	pace := cluster.RealPace()
	pace.Poll, pace.Watch = min(pace.Poll, scaled(pace.Poll, 100*time.Millisecond)), min(pace.Watch, max(20*time.Millisecond, installTime/100))
	pace.Silence, pace.Validation = scaled(pace.Silence, 2*time.Second), scaled(pace.Validation, 1500*time.Millisecond)
	pace.Stall, pace.Stable = scaled(30*time.Minute, 6*time.Second), scaled(pace.Stable, 0)
	w.Net = wire.Network{
		Dial: l.Dial, LookupHost: l.LookupHost, LocalAddrs: l.LocalAddrs, SearchDomains: l.SearchDomains, Roots: l.Roots(),
		// Proxmox delays its answer to a wrong token, and the lab scales that delay.
		Timeout: 3*time.Second + min(3*time.Second, installTime/10), Pause: 20 * time.Millisecond,
	}
	w.Pace, w.Run, w.CacheDir = pace, l.Runner(w.Run), l.CacheDir()
	// The lab's files are tiny, so the real disk's room says nothing.
	w.FreeSpace = func(string) (string, int64, error) { return "lab", 100 << 30, nil }
	return w
}

func knownFault(name string) error {
	list := ""
	for _, fault := range lab.Faults() {
		if fault.Name == name || name == "" {
			return nil
		}
		list += "\n  " + fault.Name + ": " + fault.Summary
	}
	return engine.Invalid("there is no --demo-fault %q", name).WithHint("choose from:%s", list)
}

// demoFinished makes the next default demo start afresh.
func (a *app) demoFinished() {
	if a.demo == defaultDemo {
		_ = os.WriteFile(filepath.Join(a.lab.Dir(), finishedMark), nil, 0o600)
	}
}
