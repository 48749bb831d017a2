package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// The files of an install's folder.
const (
	installConfigName = "install-config.yaml"
	agentConfigName   = "agent-config.yaml"
	logName           = ".openshift_install.log"
	stateName         = ".openshift_install_state.json"
	isoName           = "agent.x86_64.iso"
	kubeconfigName    = "auth/kubeconfig"
	passwordName      = "auth/kubeadmin-password"
)

// nodeHostname is what the node takes for a host's name: 2 to 63 characters.
var nodeHostname = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,61}[a-z0-9]$`)

// embedLimit stands for the ISO's 256 KiB of compressed Ignition.
const embedLimit = 1 * world.MiB

func (p *Program) create(ctx context.Context) error {
	err := p.build(ctx)
	if _, printed := errors.AsType[exit](err); err == nil || printed || ctx.Err() != nil {
		return err
	}
	p.log("error", "failed to write asset (Agent Installer ISO) to disk: cannot generate ISO image due to configuration errors")
	return fmt.Errorf("failed to fetch Agent Installer ISO: %w", err)
}

func (p *Program) build(ctx context.Context) error {
	install, agent, err := p.readInputs()
	if err != nil {
		return err
	}
	p.log("info", "Configuration has %d master replicas, 0 arbiter replicas, and %d worker replicas", install.ControlPlane.replicas(), install.workers())
	image, err := p.newImage(ctx, install, agent)
	if err != nil {
		return err
	}
	p.log("info", "The rendezvous host IP (node0 IP) is %s", image.Rendezvous)
	p.log("info", "Extracting base ISO from release payload")
	w, err := p.store.Read()
	if err != nil {
		return err
	}
	if w.Mirror.EchoPullSecret {
		return fmt.Errorf(`failed to load asset "Install Config": invalid install-config configuration: pullSecret: Invalid value: %q: auths required`, install.PullSecret)
	}
	if err := p.extract(w, install); err != nil {
		return fmt.Errorf(`failed to fetch dependency of "Agent Installer ISO": failed to generate asset "Agent Installer Artifacts": %w`, err)
	}
	manifests, err := p.extraManifests()
	if err != nil {
		return err
	}
	for _, path := range manifests {
		if name := filepath.Base(path); name[0] == '.' || strings.Contains(name, " ") {
			image.Rejected = "a manifest's file name has a space or a leading dot"
		}
	}
	if tap.Sleep(ctx, p.Settings.BuildTime); ctx.Err() != nil {
		return ctx.Err()
	}
	logins, _ := install.logins() // they have been validated
	image.Registries = slices.Sorted(maps.Keys(logins))
	state, err := p.issueCredentials(image, install.PullSecret)
	if err != nil {
		return err
	}
	return p.write(state, manifests, cmp.Or(p.Settings.ISOSize, w.Mirror.ISOSize))
}

func (p *Program) readInputs() (install *installConfig, agent *agentConfig, err error) {
	data, err := os.ReadFile(p.path(installConfigName))
	if errors.Is(err, fs.ErrNotExist) {
		// A second build in the same folder fails here, because the first one consumed its inputs.
		return nil, nil, errors.New("cannot generate ISO image due to configuration errors")
	}
	install, agent = &installConfig{}, &agentConfig{}
	if err == nil {
		err = decode(data, install)
	}
	if err != nil {
		p.log("error", `failed to fetch Agent Installer ISO: failed to load asset "Install Config": failed to create install config: failed to unmarshal %s: %v`, installConfigName, err)
		return nil, nil, exit(exitInstallConfig)
	}
	if problems := install.validate(world.Version(p.Release)); len(problems) > 0 {
		return nil, nil, fmt.Errorf(`failed to load asset "Install Config": invalid install-config configuration: %s`, problems)
	}
	if data, err = os.ReadFile(p.path(agentConfigName)); err == nil {
		err = decode(data, agent)
	}
	if err != nil {
		return nil, nil, fmt.Errorf(`failed to load asset "Agent Config": failed to unmarshal %s: %w`, agentConfigName, err)
	}
	if err := agent.validate(world.Version(p.Release), install); err != nil {
		return nil, nil, fmt.Errorf(`failed to load asset "Agent Config": %w`, err)
	}
	return install, agent, nil
}

// newImage returns what the node will learn from the ISO, apart from its certificates.
func (p *Program) newImage(ctx context.Context, install *installConfig, agent *agentConfig) (*world.Image, error) {
	image := &world.Image{
		ID: uuid.NewString(), Release: p.Release, Cluster: install.Metadata.Name + "." + strings.TrimSuffix(install.BaseDomain, "."),
		MachineNetwork: install.machineNetworks(), Rejected: install.nodeRejection(world.Version(p.Release)),
		Masters: install.ControlPlane.replicas(), Workers: install.workers(),
	}
	if vips, baremetal := install.Platform["baremetal"]; baremetal {
		image.APIAddress, image.IngressAddress = vips.APIVIPs[0], vips.IngressVIPs[0]
	}
	if agent.MinimalISO && agent.BootArtifactsBaseURL != "" {
		image.RootFS = agent.BootArtifactsBaseURL + "/" + world.RootFSName
	}
	if slices.ContainsFunc(agent.AdditionalNTPSources, func(source string) bool { return !nodeHostname.MatchString(source) && net.ParseIP(source) == nil }) {
		image.Rejected = "an NTP source is neither an address nor a host name"
	}
	for _, optional := range [][2]string{{"Console", "console"}, {"ImageRegistry", "image-registry"}, {"marketplace", "marketplace"}, {"Insights", "insights"}} {
		if !install.Capabilities.enables(world.Version(p.Release), optional[0]) {
			image.Disabled = append(image.Disabled, optional[1])
		}
	}
	image.Rendezvous, _ = netip.ParseAddr(agent.RendezvousIP)
	image, err := p.withHosts(ctx, image, agent.Hosts)
	if err != nil || image.Rendezvous.IsValid() {
		return image, err
	}
	if image.Static == nil {
		return nil, errors.New("missing rendezvousIP in agent-config, at least one host networkConfig, or at least one NMStateConfig manifest")
	}
	image.Rendezvous = image.Static.Address.Addr()
	return image, nil
}

// extract stands for the calls to oc that fetch the base ISO with the pull secret.
func (p *Program) extract(w *world.World, install *installConfig) error {
	oc, err := p.find("oc")
	if err != nil {
		p.log("warning", "Failed to extract base ISO from release payload - check registry configuration")
		p.log("info", "Downloading base ISO")
		return err
	}
	if err := p.startClient(w, oc); err != nil {
		return err
	}
	logins, _ := install.logins()
	mirrored := len(install.ImageDigestSources)+len(install.ImageContentSources) > 0
	if mirrored || world.Version(p.Release).IsOKD() || world.Hash(logins["quay.io"].credentials()) == w.Mirror.PullAuthHash {
		return nil
	}
	return fmt.Errorf("command '%s image extract %s' exited with non-zero exit code 1: \nerror: unable to read image: "+
		"unauthorized: access to the requested resource is not authorized", oc, mirror.ReleaseImage(p.Release))
}

func (p *Program) extraManifests() (paths []string, err error) {
	entries, _ := os.ReadDir(p.path("openshift")) // the folder is optional
	var size int64
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); extension != ".yaml" && extension != ".yml" {
			continue
		}
		path := filepath.Join(p.path("openshift"), entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if size += info.Size(); size > embedLimit {
			return nil, fmt.Errorf("content length (%d) exceeds embed area size (262144)", size)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
