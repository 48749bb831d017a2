package debian

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
)

const (
	root       = "/etc/kubernetes/"
	pki        = root + "pki/"
	configDir  = root + "snowiz/"
	adminFile  = root + "admin.conf"
	kubeletCfg = "/var/lib/kubelet/config.yaml"
)

func (g *guest) runScript(script string) error {
	switch script {
	case "inspect":
		g.inspect()
		return nil
	case "first-boot":
		return nil
	case "read-registry-trust":
		g.readRegistryTrust()
		return nil
	case "write-registry-trust":
		return g.writeRegistryTrust()
	case "claim":
		if g.Owner == "" {
			g.Owner = g.arg(1)
		}
	}
	if g.Owner == "" || g.Owner != g.arg(1) {
		return errNotOwned
	}
	switch script {
	case "claim":
	case "kernel":
		g.Kernel = true
	case "program":
		return g.installProgram()
	case "containerd":
		g.Containerd = true
		g.printLine("Setting up containerd ...")
	case "configure":
		return g.configure()
	case "preflight":
		return g.preflight()
	case "discard":
		g.discard()
	case "phases":
		return g.phases()
	case "kubelet":
		return g.startKubelet()
	case "write":
		return g.writeNetwork()
	case "admin-config":
		g.out.WriteString(g.Files[adminFile])
	case "join":
		return g.join()
	case "unjoin":
		g.unjoin()
	case "share-certs":
		return g.shareCertificates()
	case "keepalived":
		return g.keepalived()
	case "routes":
		return g.routes()
	case "upgrade":
		return g.upgrade()
	case "grow":
		g.FileSystem = g.VM.Disk(g.Guest.Disk).Size
	case "user-config":
		g.UserConfig = g.Files[adminFile] != ""
	default:
		return fmt.Errorf("the demo's Debian does not simulate the script %s", script)
	}
	return nil
}

func (g *guest) inspect() {
	g.printLine("system Linux\narch x86_64\nhostname %s\naccount %s\naddress %s\nsystemd", g.VM.Config["name"], g.call.User, g.Guest.Address)
	g.printLine("cores %d\nmemory %d\ndisk %d", g.VM.CPUs(), g.VM.Memory()/world.KiB, g.VM.Disk(g.Guest.Disk).Size/world.KiB)
	g.printLine("booted %d\ncni-dir /opt/cni/bin", g.Guest.Born.Unix())
	g.printLine("interface %s eth0", g.subnet())
	for _, route := range g.Routes {
		g.printLine("route %s", route)
	}
	for line, holds := range map[string]bool{
		"keepalived":                          g.Shared.IsValid(),
		"owner " + g.Owner:                    g.Owner != "",
		"cluster " + pki + "ca.crt exists":    g.Files[pki+"ca.crt"] != "",
		"kernel load br_netfilter":            !g.Kernel,
		"missing containerd":                  !g.Containerd,
		"containerd\ncri\nsystemd-cgroup":     g.Containerd,
		"kubelet":                             g.Kubelet,
		"kubelet-unfinalized":                 g.Kubelet && !g.Finalized,
		"user-config " + g.call.User + " 600": g.UserConfig,
	} {
		if holds {
			g.printLine("%s", line)
		}
	}
	for name, version := range g.Programs {
		g.printLine("program %s %s", name, version)
	}
	for path, content := range g.Files {
		g.printLine("file %s  %s", world.Hash(content), path)
		if strings.HasSuffix(path, ".crt") {
			g.printLine("certificate %s %s", path, base64.StdEncoding.EncodeToString([]byte(content)))
		}
	}
}

func (g *guest) installProgram() error {
	var name, version string
	_, err := fmt.Fscanf(bytes.NewReader(g.call.Stdin), mirror.ProgramHeader+"%s %s", &name, &version)
	if err != nil || name != g.arg(2) || world.Hash(string(g.call.Stdin)) != g.arg(3) {
		return fmt.Errorf("%s arrived damaged", g.arg(2))
	}
	g.Programs[name] = version
	g.printLine("installed /usr/local/bin/%s", name)
	return nil
}

func (g *guest) configure() error {
	again := g.Files[configDir+"kubeadm.yaml"] != ""
	maps.DeleteFunc(g.Files, func(path, _ string) bool {
		derived := strings.HasSuffix(path, ".conf") || strings.HasPrefix(path, root+"manifests/") || path == kubeletCfg
		return strings.HasPrefix(path, configDir) || again && derived
	})
	g.Finalized = false
	if err := g.unpack(); err != nil {
		return err
	}
	_, err := g.config()
	return err
}

// unpack puts the archive on standard input in kubeadm's folder.
func (g *guest) unpack() error {
	for archive := tar.NewReader(bytes.NewReader(g.call.Stdin)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		content, _ := io.ReadAll(archive) // the next header would report a short file
		g.Files[configDir+header.Name] = string(content)
	}
}

func (g *guest) preflight() error {
	g.printLine("[preflight] Running pre-flight checks")
	switch {
	case !g.Containerd:
		return errors.New("[ERROR CRI]: container runtime is not running")
	case !g.Kernel:
		return errors.New("[ERROR FileContent--proc-sys-net-ipv4-ip_forward]: /proc/sys/net/ipv4/ip_forward contents are not set to 1")
	case g.VM.CPUs() < 2:
		return fmt.Errorf("[ERROR NumCPU]: the number of available CPUs %d is less than the required 2", g.VM.CPUs())
	}
	return nil
}

func (g *guest) discard() {
	pairs := slices.Collect(slices.Chunk(g.call.Args[1:], 2))
	changed := func(pair []string) bool {
		return g.Files[pair[0]] != "" && world.Hash(g.Files[pair[0]]) != pair[len(pair)-1]
	}
	if !slices.ContainsFunc(pairs, changed) {
		for _, pair := range pairs {
			delete(g.Files, pair[0])
		}
	}
}
