//go:build integration

package integration

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"snowiz/internal/lab/world"
)

// qemu is one run of a VM under software emulation, from power-on to power-off.
type qemu struct {
	cmd     *exec.Cmd
	monitor io.Writer
	stderr  bytes.Buffer
	pressed bool
	done    chan struct{}
	err     error // how it ended, once done is closed
}

// startQEMU boots a VM from its Proxmox settings. Its disk and console.log are kept in dir.
func startQEMU(ctx context.Context, dir string, vm *world.VM) (*qemu, error) {
	disk := vm.Disk(world.ParseProperties(vm.Config["scsi0"])[""])
	if disk == nil || disk.Source == "" || vm.Config["bios"] != "ovmf" || !strings.Contains(vm.Config["scsi1"], "cloudinit") {
		return nil, fmt.Errorf("want UEFI, an uploaded image in scsi0 and a cloud-init drive in scsi1, got %v", vm.Config)
	}
	if err := writeCloudInitSeed(filepath.Join(dir, "seed"), vm.Config); err != nil {
		return nil, err
	}
	prepare := exec.CommandContext(ctx, "guest/vm.sh", dir, disk.Source, fmt.Sprint(disk.Size))
	if out, err := prepare.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	q := &qemu{done: make(chan struct{})}
	// Nehalem has no AVX, whose emulation is slower than doing without. cache=unsafe spares etcd the host's fsync.
	q.cmd = exec.CommandContext(ctx, "qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg,thread=multi",
		"-machine", "q35", "-cpu", "Nehalem", "-smp", fmt.Sprint(vm.CPUs()), "-m", fmt.Sprint(vm.Memory()/world.MiB),
		"-serial", "file:console.log", "-monitor", "stdio",
		"-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd", "-drive", "if=pflash,format=raw,file=vars.fd",
		"-device", "virtio-scsi-pci",
		"-drive", "if=none,id=disk,file=disk.qcow2,cache=unsafe,discard=on", "-device", "scsi-hd,drive=disk,bootindex=0",
		"-drive", "if=none,id=seed,file=seed.iso,format=raw,media=cdrom", "-device", "scsi-cd,drive=seed",
		"-netdev", "tap,id=net,ifname=tap0,script=no,downscript=no", "-device", "virtio-net-pci,netdev=net,romfile=,mac="+macAddress(vm.Config))
	q.cmd.Dir, q.cmd.Stderr = dir, &q.stderr
	var err error
	if q.monitor, err = q.cmd.StdinPipe(); err == nil {
		err = q.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() { q.err = q.cmd.Wait(); close(q.done) }()
	return q, nil
}

func (q *qemu) exited() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

// pressPowerButton asks the guest to shut down, through ACPI and only once.
func (q *qemu) pressPowerButton() (err error) {
	if !q.pressed {
		q.pressed = true
		_, err = io.WriteString(q.monitor, "system_powerdown\n")
	}
	return err
}

func (q *qemu) cutPower() {
	_ = q.cmd.Process.Kill()
	<-q.done
}

func macAddress(config map[string]string) string {
	return strings.ToLower(world.ParseProperties(config["net0"])["virtio"])
}

// writeCloudInitSeed writes the NoCloud files that Proxmox makes of a VM's settings.
func writeCloudInitSeed(dir string, config map[string]string) error {
	type object = map[string]any
	keys, err := url.PathUnescape(config["sshkeys"])
	if err != nil {
		return err
	}
	fqdn, ip := config["name"], world.ParseProperties(config["ipconfig0"])
	host, _, dotted := strings.Cut(fqdn, ".")
	if search := config["searchdomain"]; !dotted && search != "" {
		fqdn += "." + search
	}
	user, _ := json.Marshal(object{
		"hostname": host, "fqdn": fqdn, "manage_etc_hosts": true, "package_upgrade": config["ciupgrade"] != "0",
		"user": config["ciuser"], "users": []string{"default"}, "chpasswd": object{"expire": false},
		"ssh_authorized_keys": strings.Split(strings.TrimSpace(keys), "\n"),
	})
	network, _ := json.Marshal(object{"version": 1, "config": []object{
		{"type": "physical", "name": "eth0", "mac_address": macAddress(config), "subnets": []object{{"type": "static", "address": ip["ip"], "gateway": ip["gw"]}}},
		{"type": "nameserver", "address": strings.Fields(config["nameserver"]), "search": strings.Fields(config["searchdomain"])},
	}})
	err = os.MkdirAll(dir, 0o755)
	for name, content := range map[string]string{
		"user-data": "#cloud-config\n" + string(user), "network-config": string(network), "vendor-data": "",
		// The ID is a digest of the rest, so any change makes the guest a new machine.
		"meta-data": fmt.Sprintf("instance-id: %.20x\n", sha256.Sum256(append(user, network...))),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return err
}
