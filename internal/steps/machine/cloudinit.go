package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

const (
	cloudInitSlot = "scsi1" // on q35 with OVMF, Debian does not see an IDE drive
	// noSearchDomain never resolves. A VM that has none gets the Proxmox host's,
	// and a wildcard under that one would catch the names that pods look up.
	noSearchDomain = "snowiz.invalid"
)

// CloudInit is the account that cloud-init makes. The build's own SSH key opens it too.
type CloudInit struct {
	User    string
	SSHKeys []string
}

// cloudInitSetup provisions a VM, and then adds what only a cloud image needs: its
// full disk size, and the settings of its first boot. Neither is touched once the
// build is sealed, since new cloud-init settings give the VM new host keys.
type cloudInitSetup struct{ provisioner }

func (c cloudInitSetup) observe(ctx context.Context) (engine.Finding, error) {
	found, err := c.provisioner.observe(ctx)
	if err != nil || found.Status != engine.StatusDone || c.node.Phase().Sealed() {
		return found, err
	}
	vm, changes, err := c.changes(ctx)
	if len(changes) > 0 || c.mustGrow(vm) {
		return engine.Todo("set up the first boot of %s", vm), err
	}
	return found, err
}

func (c cloudInitSetup) apply(ctx context.Context, r *engine.Reporter) error {
	switch err := c.provisioner.apply(ctx, r); {
	case cluster.IsRefusal(err) && c.node.Facts().VM.ID == 0:
		return errors.Join(err, c.Uploads.DeleteAll(ctx, r)) // another run has made the VM, so the image is of no use
	case err != nil || c.node.Phase().Sealed():
		return err
	}
	vm, changes, err := c.changes(ctx)
	if err == nil && len(changes) > 0 {
		vm, err = c.configure(ctx, vm, changes)
	}
	if err == nil && c.mustGrow(vm) {
		err = c.cluster.Proxmox().Grow(ctx, vm, SystemDiskSlot, c.disks.sizeGiB())
	}
	return err
}

// settings returns the settings of the first boot. An empty one is to be unset.
func (c cloudInitSetup) settings() (proxmox.Config, error) {
	n := c.node
	key, err := c.cluster.State.ReadFile(state.BuildFile(c.cluster.State.View().Build.ID, state.SSHPublicKey))
	if err != nil {
		return nil, err
	}
	address := "ip=dhcp"
	if !n.Network.DHCP {
		address = fmt.Sprintf("ip=%s,gw=%s", n.Network.Address, n.Network.Gateway)
	}
	var nameservers []string
	for _, addr := range n.Network.Nameservers {
		nameservers = append(nameservers, addr.String())
	}
	return proxmox.Config{
		"ciuser": c.boot.CloudInit.User, "ciupgrade": "0", "ipconfig0": address,
		"nameserver": strings.Join(nameservers, " "), "searchdomain": cmp.Or(strings.Join(n.Network.SearchDomains, " "), noSearchDomain),
		// Proxmox wants this value escaped once more, and refuses + for a space.
		"sshkeys": strings.ReplaceAll(url.QueryEscape(string(key)+strings.Join(c.boot.CloudInit.SSHKeys, "\n")), "+", "%20"),
	}, nil
}

func (c cloudInitSetup) changes(ctx context.Context) (proxmox.VM, proxmox.Config, error) {
	vm, err := c.Find(ctx)
	if err != nil {
		return vm, nil, err
	}
	changes, err := c.settings()
	for key, want := range changes {
		if vm.Config[key] == want && vm.Next()[key] == want {
			delete(changes, key)
		}
	}
	return vm, changes, err
}

func (c cloudInitSetup) mustGrow(vm proxmox.VM) bool {
	return vm.Config.Drive(SystemDiskSlot).Size < c.disks.sizeGiB()<<30
}
