package lab

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/lab/world"
)

// watchedInstallTime is the shortest install time at which a person is assumed to be
// watching. Transfers are then slowed down, so that their progress can be seen.
const watchedInstallTime = 10 * time.Second

// Fault is a failure that the lab can simulate.
type Fault struct{ Name, Summary string }

// Faults lists the values of Options.Fault.
func Faults() []Fault {
	return []Fault{
		{string(world.SlowInstall), "operators advance so slowly that the installer's own time limit fires"},
		{string(world.APIReboot), "the node reboots again while its operators roll out"},
		{string(world.NoNetwork), "nothing answers after power-on"},
		{string(world.NoRegistry), "the node is up but cannot reach the release registry, so its agent never starts"},
		{string(world.PullFails), "an image cannot be pulled while the install is being prepared"},
		{string(world.ValidationStall), "a blocking host validation stays failed"},
		{string(world.ISOReboot), "the node boots the ISO again after writing its disk"},
		{string(world.SlowDisk), "the disk is slow, and authentication ends up degraded"},
		{string(world.WorkstationDNS), "the workstation cannot resolve the cluster's names"},
		{string(world.Upload413), "a reverse proxy in front of Proxmox refuses the upload"},
		{string(world.UnboundDown), "Unbound does not start with the new records"},
		{string(world.ResolverDown), "Pi-hole, AdGuard Home or BIND stops answering with the new records"},
		{string(world.VMStopped), "someone stops the VM during the install"},
		{string(world.VMDeleted), "someone deletes the VM during the install"},
		{string(world.CatalogDown), "the operators' catalogs do not start"},
		{string(world.BundleFails), "no operator's bundle can be fetched, except that of LVM Storage"},
		{string(world.DiskNotBlank), "LVM Storage finds a file system on the data disk"},
		{string(world.LoginFails), "the OAuth server does not restart with a new password file"},
		{string(world.NodeSilent), "no worker answers after power-on"},
		{string(world.JoinFails), "`oc adm node-image` or `kubeadm join` fails for every worker"},
		{string(world.ReleaseRefused), "the cluster cannot verify the release that it is to upgrade to"},
		{string(world.UpgradeStalls), "an operator, or `kubeadm upgrade`, fails in the middle of an upgrade"},
	}
}

func readSettings(o Options) (world.Settings, error) {
	if o.Dir == "" {
		return world.Settings{}, errors.New("the demo lab needs a folder")
	}
	var names []string
	for _, fault := range Faults() {
		names = append(names, fault.Name)
	}
	if o.Fault != "" && !slices.Contains(names, o.Fault) {
		return world.Settings{}, fmt.Errorf("there is no fault %q; choose from %s", o.Fault, strings.Join(names, ", "))
	}
	dir, err := filepath.Abs(o.Dir)
	s := world.Settings{
		Dir: dir, Fault: world.Fault(o.Fault), InstallTime: o.InstallTime,
		TaskTime: min(o.InstallTime/60, time.Second), ReferenceDir: o.Getenv("SNOWIZ_REFERENCE_DIR"),
		Filler: o.Getenv("SNOWIZ_LAB_FILLER"), WritesFile: o.Getenv("SNOWIZ_LAB_PROXMOX_WRITES"), RealGuests: o.RealGuests,
	}
	if o.InstallTime >= watchedInstallTime {
		s.BuildTime, s.DownloadRate, s.UploadRate = 2*time.Second, 16*world.MiB, 24*world.MiB
	}
	return s, errors.Join(err,
		setting(o, "TASK_TIME", &s.TaskTime, time.ParseDuration),
		setting(o, "BUILD_TIME", &s.BuildTime, time.ParseDuration),
		setting(o, "LATENCY", &s.Latency, time.ParseDuration),
		setting(o, "DOWNLOAD_RATE", &s.DownloadRate, parseCount),
		setting(o, "UPLOAD_RATE", &s.UploadRate, parseCount),
		setting(o, "INSTALLER_SIZE", &s.InstallerSize, parseCount),
		setting(o, "CLIENT_SIZE", &s.ClientSize, parseCount),
		setting(o, "ISO_SIZE", &s.ISOSize, parseCount),
		setting(o, "LOG_FLOOD", &s.LogFlood, parseCount),
	)
}

func setting[T any](o Options, name string, into *T, parse func(string) (T, error)) (err error) {
	name = "SNOWIZ_LAB_" + name
	if text := o.Getenv(name); text != "" {
		if *into, err = parse(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return int64(n), nil
}
