package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

const (
	cloudInitSlot = "scsi1" // on q35 with OVMF, Debian does not see an IDE drive
	// cloudImageSize is about what Debian's image takes.
	cloudImageSize = 500 << 20
	// noSearchDomain never resolves. A VM that has none gets the Proxmox host's,
	// and a wildcard under that one would catch the names that pods look up.
	noSearchDomain = "snowiz.invalid"
)

// cloudImage puts the verified Debian image where Proxmox can import a disk from it.
func (in *Install) cloudImage() engine.Step {
	return engine.Step{
		ID: CloudImage, Title: "Cloud image", Groups: []string{groupProxmox}, Needs: []string{Keys},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			todo := engine.Todo("download %s, and upload it to %s", path.Base(in.Answers.Kubernetes.CloudImageURL), in.Answers.Proxmox.ISOStorage)
			return in.observeUpload(ctx, in.cloudVolume(), todo)
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			address := in.Answers.Kubernetes.CloudImageURL
			sum, err := in.cloudChecksum(ctx)
			if err != nil {
				return err
			}
			file, err := in.fetchVerified(ctx, r, address, sum, path.Base(address))
			if err != nil {
				return err
			}
			info, err := os.Stat(file)
			if err == nil {
				err = in.State.Update(func(f *state.Facts) { f.Build.Size = info.Size() })
			}
			if err != nil {
				return err
			}
			return in.sendVolume(ctx, r, in.cloudVolume(), file, sum, info.Size())
		},
		Owns: in.ownedVolumes, Undo: in.deleteVolumes,
	}
}

func (in *Install) cloudChecksum(ctx context.Context) (string, error) {
	folder, name := path.Split(in.Answers.Kubernetes.CloudImageURL)
	sum, err := download.New(in.Net, nil).Checksum(ctx, folder+"SHA512SUMS", name)
	if err != nil {
		return "", engine.Failed("%w", err).WithHint("kubernetes.cloudImageURL must name an image that has a SHA512SUMS beside it")
	}
	return sum, nil
}

func (in *Install) checkCloudImage(ctx context.Context) engine.Outcome {
	if _, err := in.cloudChecksum(ctx); err != nil {
		return engine.VerdictStop.Because(err)
	}
	return engine.VerdictPass.Say("%s is there, with its checksum", path.Base(in.Answers.Kubernetes.CloudImageURL))
}

// cloudVolume has the extension of its format, by which Proxmox reads it.
// Ubuntu and others name their qcow2 images .img.
func (in *Install) cloudVolume() proxmox.Volume {
	if path.Ext(in.Answers.Kubernetes.CloudImageURL) == ".raw" {
		return in.uploadVolume(proxmox.ContentImport, "raw")
	}
	return in.uploadVolume(proxmox.ContentImport, "qcow2")
}

// cloudHardware is what a cloud image needs in place of a CD drive. A resized
// Debian image panics without a serial port.
func (in *Install) cloudHardware() proxmox.Config {
	return proxmox.Config{cloudInitSlot: in.Answers.Proxmox.Storage + ":cloudinit", "serial0": "socket", "boot": "order=" + ownDiskSlot}
}

// cloudInit returns the settings of the first boot. An empty one is to be unset.
func (in *Install) cloudInit() (proxmox.Config, error) {
	a := in.Answers
	key, err := in.State.ReadFile(state.BuildFile(in.State.Facts().Build.ID, state.SSHPublicKey))
	if err != nil {
		return nil, err
	}
	address := "ip=dhcp"
	if !a.Node.DHCP {
		address = fmt.Sprintf("ip=%s,gw=%s", a.Node.Address, a.Node.Gateway)
	}
	var nameservers []string
	for _, addr := range a.Node.Nameservers {
		nameservers = append(nameservers, addr.String())
	}
	return proxmox.Config{
		"ciuser": a.Kubernetes.User, "ciupgrade": "0", "ipconfig0": address,
		"nameserver": strings.Join(nameservers, " "), "searchdomain": cmp.Or(strings.Join(a.Node.SearchDomains, " "), noSearchDomain),
		// Proxmox wants this value escaped once more, and refuses + for a space.
		"sshkeys": strings.ReplaceAll(url.QueryEscape(string(key)+strings.Join(a.Cluster.SSHKeys, "\n")), "+", "%20"),
	}, nil
}

// cloudVM is the vm step, and after it what only an imported disk needs: its
// full size, and the settings of its first boot. Neither is touched once sealed,
// since new cloud-init settings give the VM new host keys.
func (in *Install) cloudVM() engine.Step {
	step := in.vm()
	step.Needs = []string{CloudImage}
	step.Observe = func(ctx context.Context) (engine.Finding, error) {
		found, err := in.observeVM(ctx)
		if facts := in.State.Facts(); err != nil || found.Status != engine.StatusDone || facts.Sealed() {
			return found, err
		}
		vm, changes, err := in.firstBootChanges(ctx)
		if len(changes) > 0 || in.mustGrow(vm) {
			return engine.Todo("set up the first boot of %s", vm), err
		}
		return found, err
	}
	step.Apply = func(ctx context.Context, r *engine.Reporter) error {
		switch err := in.applyVM(ctx, r); {
		case isRefusal(err) && in.State.Facts().VM.ID == 0:
			return errors.Join(err, in.deleteVolumes(ctx, r)) // another run has made the VM, so the image is of no use
		case err != nil || in.State.Facts().Sealed():
			return err
		}
		vm, changes, err := in.firstBootChanges(ctx)
		if err == nil && len(changes) > 0 {
			vm, err = in.configure(ctx, vm, changes)
		}
		if err == nil && in.mustGrow(vm) {
			err = in.Proxmox().Grow(ctx, vm, ownDiskSlot, in.diskGiB())
		}
		return err
	}
	return step
}

func (in *Install) firstBootChanges(ctx context.Context) (proxmox.VM, proxmox.Config, error) {
	vm, err := in.ourVM(ctx)
	if err != nil {
		return vm, nil, err
	}
	changes, err := in.cloudInit()
	for key, want := range changes {
		if vm.Config[key] == want && vm.Next()[key] == want {
			delete(changes, key)
		}
	}
	return vm, changes, err
}

func (in *Install) mustGrow(vm proxmox.VM) bool {
	return vm.Config.Drive(ownDiskSlot).Size < in.diskGiB()<<30
}
