package world

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// VM is a virtual machine.
type VM struct {
	ID     int               `json:"vmid"`
	Node   string            `json:"node"`
	Pool   string            `json:"pool,omitempty"`
	Config map[string]string `json:"config"` // in effect, and as Proxmox prints it
	// Pending holds changes that wait for the next start. An empty value deletes its key.
	Pending map[string]string `json:"pending,omitempty"`
	Disks   []*Disk           `json:"disks,omitempty"`  // attached or not
	Created time.Time         `json:"created,omitzero"` // before this, it holds only "lock: create"
	Running bool              `json:"running"`
	Guest   *Guest            `json:"guest,omitempty"`   // what runs in it, if the lab simulates that
	Foreign bool              `json:"foreign,omitempty"` // it was there before snowiz

	HA        *HA         `json:"ha,omitempty"`
	Snapshots []*Snapshot `json:"snapshots,omitempty"`
	// Rollbacks counts those after which the VM had run, and RolledBack is set from one until the next start.
	Rollbacks  int  `json:"rollbacks,omitempty"`
	RolledBack bool `json:"rolledBack,omitempty"`

	HotplugFails bool `json:"hotplugFails,omitempty"` // new disks and network changes stay pending while it runs
}

// HA makes a VM a resource of the high-availability manager, which starts and stops it after a delay.
type HA struct {
	Running bool      `json:"running"`          // the state that was asked for
	Due     time.Time `json:"due,omitzero"`     // when the manager will act on it
	Failed  bool      `json:"failed,omitempty"` // in the state "error", it takes no request
}

// Disk is a volume that a VM owns.
type Disk struct {
	Volume  string `json:"volid"`
	Size    int64  `json:"size"`
	Cloud   bool   `json:"cloud,omitempty"`  // imported from the Debian cloud image
	Source  string `json:"source,omitempty"` // the File of the image that it was imported from
	Debian  *Image `json:"debian,omitempty"` // that system's ID and, once kubeadm has run, its API's certificates
	System  *Guest `json:"system,omitempty"` // the OpenShift node on it, as it was at the last stop
	Foreign bool   `json:"foreign,omitempty"`
}

// HasKubeadmNode reports whether the disk holds a Debian on which kubeadm has started a kubelet.
func (d *Disk) HasKubeadmNode() bool { return d.Debian != nil && d.Debian.Hostname != "" }

// Guest is an operating system that has been booted: an agent install, during
// and after, or a Debian cloud image.
type Guest struct {
	Image   *Image     `json:"image,omitempty"` // nil for Debian
	Address netip.Addr `json:"address"`
	Disk    string     `json:"disk,omitempty"` // the volume that it installs to or runs from

	Born    time.Time     `json:"born"`   // first power-on, from which its certificates count
	Origin  time.Time     `json:"origin"` // when its install would have begun without the time spent off or stalled
	Length  time.Duration `json:"length"` // how long a healthy install takes
	Stopped time.Time     `json:"stopped,omitzero"`
	Resumed time.Time     `json:"resumed,omitzero"` // the last start from disk
	// Changed is the latest change that makes operators roll out, and ChangeScale the install time of the run that made it.
	Changed     time.Time     `json:"changed,omitzero"`
	ChangeScale time.Duration `json:"changeScale,omitempty"`

	Unreachable string   `json:"silent,omitempty"`      // why nothing in it answers
	Offline     string   `json:"offline,omitempty"`     // why it cannot pull images, so that its agent never starts
	Failed      []string `json:"failed,omitempty"`      // blocking host validations
	StallsAt    float64  `json:"halt,omitempty"`        // the progress that it never gets past
	Waiting     bool     `json:"waiting,omitempty"`     // for the other hosts of its image
	ISOFirst    bool     `json:"isoFirst,omitempty"`    // the reboot will start the ISO again
	Expired     bool     `json:"expired,omitempty"`     // the kubelet's certificates ran out while it was off
	Interrupted bool     `json:"interrupted,omitempty"` // a fault has stopped it once
}

func (g *Guest) pass(d time.Duration) {
	for _, t := range []*time.Time{&g.Born, &g.Origin, &g.Stopped, &g.Resumed, &g.Changed} {
		if !t.IsZero() {
			*t = t.Add(-d)
		}
	}
}

// VM returns the VM with that ID, or nil.
func (w *World) VM(id int) *VM {
	return find(w.VMs, func(vm *VM) bool { return vm.ID == id })
}

// Disk returns the VM's disk with that volume ID, or nil.
func (vm *VM) Disk(volume string) *Disk {
	return find(vm.Disks, func(d *Disk) bool { return d.Volume == volume })
}

// Memory returns the VM's memory in bytes.
func (vm *VM) Memory() int64 {
	p := ParseProperties(vm.Config["memory"])
	n, _ := strconv.ParseInt(cmp.Or(p[""], p["current"], "512"), 10, 64)
	return n * MiB
}

// CPUs returns the number of virtual processors.
func (vm *VM) CPUs() int {
	cores, _ := strconv.Atoi(cmp.Or(vm.Config["cores"], "1"))
	sockets, _ := strconv.Atoi(cmp.Or(vm.Config["sockets"], "1"))
	return cores * sockets
}

// Properties is a Proxmox property string. Its unnamed value has the key "".
type Properties map[string]string

// ParseProperties splits text such as "local:iso/a.iso,media=cdrom".
func ParseProperties(text string) Properties {
	p := Properties{}
	for part := range strings.SplitSeq(text, ",") {
		if key, value, named := strings.Cut(part, "="); named {
			p[key] = value
		} else if part != "" {
			p[""] = part
		}
	}
	return p
}

// IsDrive reports whether a configuration key is a disk or CD drive on a bus.
func IsDrive(key string) bool {
	switch bus := strings.TrimRight(key, "0123456789"); bus {
	case "ide", "sata", "scsi", "virtio":
		return bus != key
	}
	return false
}

// How the simulated files begin. An agent ISO goes on with its Image, as one line of JSON.
const (
	ISOMagic   = "snowiz demo agent ISO\n"
	CloudMagic = "QFI\xfb snowiz demo cloud image\n"
)
