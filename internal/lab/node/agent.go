package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/world"
)

// bootAgent works out what happens when a VM boots an agent ISO from a CD drive.
func bootAgent(w *world.World, vm *world.VM, g *world.Guest, drive string) *world.Guest {
	image, release := g.Image, world.Version(g.Image.Release)
	g.Address = cmp.Or(w.Network.Leases[macOf(vm)], image.Rendezvous)
	if image.Static != nil {
		g.Address = image.Static.Address.Addr()
	}
	g.Unreachable = cmp.Or(hardwareProblem(w, vm, image), linkProblem(w, vm), imageProblem(w, vm, image))
	// No controller approves the certificate requests of a node that joins later.
	g.Waiting, g.Expired = image.InstallsSeveral(), image.Joins != "" && image.Worker
	if g.Unreachable == "" && image.Joins == "" && !g.Waiting && g.Address != image.Rendezvous {
		g.Unreachable = "the node did not get the rendezvous address"
	}
	target := targetDisk(vm, image.Hints)
	g.Disk = world.ParseProperties(vm.Config[target])[""]
	order := bootOrder(vm)
	g.ISOFirst = !slices.Contains(order[:slices.Index(order, drive)], target)
	g.Offline, g.Failed = pullProblem(w, g), validate(w, vm, g)

	secureBoot := vm.Config["bios"] == "ovmf" && world.ParseProperties(vm.Config["efidisk0"])["pre-enrolled-keys"] == "1"
	switch {
	case image.Rejected != "":
		g.StallsAt = AgentUp
	case w.Proxmox.ClockOffset.Abs() > time.Hour:
		g.StallsAt = Bootkube // its certificates are not valid yet
	case release.IsOKD() && (secureBoot || !release.AtLeast(4, 19)):
		g.StallsAt = Reboot // a bad shim signature, or a failed pivot
	}
	return g
}

// hardwareProblem says why the image cannot run or find its network card on this VM, if so.
func hardwareProblem(w *world.World, vm *world.VM, image *world.Image) string {
	release, need := world.Version(image.Release), 2
	if release.AtLeast(5) || release.IsOKD() && release.AtLeast(4, 20) {
		need = 3
	}
	switch {
	case cpuLevel(w, vm) < need:
		return fmt.Sprintf("the CPU does not support x86-64-v%d", need)
	case len(image.MACs) > 0 && !slices.Contains(image.MACs, macOf(vm)):
		return "no network card has the image's MAC"
	}
	return ""
}

func cpuLevel(w *world.World, vm *world.VM) int {
	flags, host := strings.Fields(w.Proxmox.Node(vm.Node).CPUFlags), 1
	if slices.Contains(flags, "sse4_2") {
		host = 2
		if slices.Contains(flags, "avx2") {
			host = 3
		}
	}
	cpu := world.ParseProperties(vm.Config["cpu"])
	switch cmp.Or(cpu[""], cpu["cputype"], "kvm64") {
	case "kvm64", "qemu64":
		return 1
	case "x86-64-v2", "x86-64-v2-AES", "Nehalem", "Westmere", "SandyBridge", "IvyBridge":
		return min(host, 2)
	}
	return host
}

// macOf returns the first network card's MAC, in lower case.
func macOf(vm *world.VM) string {
	first, _, _ := strings.Cut(vm.Config["net0"], ",")
	_, mac, _ := strings.Cut(first, "=")
	return strings.ToLower(mac)
}

// linkProblem says why the first network card does not reach the LAN, if so.
func linkProblem(w *world.World, vm *world.VM) string {
	card := world.ParseProperties(vm.Config["net0"])
	bridge := w.Proxmox.Bridge(card["bridge"])
	tag, _ := strconv.Atoi(card["tag"])
	switch {
	case bridge == nil || card["link_down"] == "1":
		return "the network card is not connected"
	case bridge.Ports == "" && bridge.Zone == "":
		return "the bridge has no port"
	case tag > 1 && bridge.VLANAware && bridge.VIDs != "" && !allowsVLAN(bridge.VIDs, tag):
		return "the bridge does not allow the VLAN"
	case bridge.LAN != nil && !slices.Contains(bridge.LAN, tag):
		return "the LAN is on another VLAN"
	}
	return ""
}

func allowsVLAN(vids string, tag int) bool {
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(vids, ",", " ")), func(span string) bool {
		first, last, _ := strings.Cut(span, "-")
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(cmp.Or(last, first))
		return low <= tag && tag <= high
	})
}

// targetDisk returns the key of the first drive that the agent would install to, or "".
func targetDisk(vm *world.VM, hints world.DiskHints) string {
	const gigabyte = 1_000_000_000
	letters := map[string]byte{}
	for _, key := range drives(vm) {
		drive := world.ParseProperties(vm.Config[key])
		disk := vm.Disk(drive[""])
		// The guest has no driver for Proxmox's default SCSI controller.
		if disk == nil || drive["media"] == "cdrom" || strings.HasPrefix(key, "scsi") && strings.HasPrefix(cmp.Or(vm.Config["scsihw"], "lsi"), "lsi") {
			continue
		}
		prefix := "/dev/sd"
		if strings.HasPrefix(key, "virtio") {
			prefix = "/dev/vd"
		}
		name := prefix + string('a'+letters[prefix])
		letters[prefix]++
		if disk.Size >= max(100, hints.MinGB)*gigabyte && cmp.Or(hints.Serial, drive["serial"]) == drive["serial"] &&
			cmp.Or(hints.WWN, drive["wwn"]) == drive["wwn"] && cmp.Or(hints.DeviceName, name) == name {
			return key
		}
	}
	return ""
}

// validate returns the blocking host validations that fail, in the agent's words.
func validate(w *world.World, vm *world.VM, g *world.Guest) []string {
	var failed []string
	image, role, cores, memoryGiB := g.Image, "master", 8, int64(16)
	switch {
	case image.Worker:
		role, cores, memoryGiB = "worker", 2, 8
	case world.Version(image.Release).AtLeast(4, 22), image.Masters > 1:
		cores = 4
	}
	if vm.CPUs() < cores {
		failed = append(failed, fmt.Sprintf("Require at least %d CPU cores for %s role, found only %d", cores, role, vm.CPUs()))
	}
	if vm.Memory() < memoryGiB*world.GiB-100*world.MiB {
		failed = append(failed, fmt.Sprintf("Require at least %d.00 GiB RAM for role %s, found only %.2f GiB", memoryGiB, role, float64(vm.Memory())/float64(world.GiB)))
	}
	if g.Disk == "" {
		failed = append(failed, "No eligible disks were found, please check specific disks to see why they are not eligible")
	}
	if !slices.ContainsFunc(image.MachineNetwork, func(p netip.Prefix) bool { return p.Contains(g.Address) }) {
		failed = append(failed, "Host does not belong to machine network CIDRs. Verify that the host belongs to every CIDR listed under machine networks")
	}
	if image.Joins != "" {
		return append(failed, ignitionProblem(w, g)...)
	}
	return append(failed, validateNetwork(w, g)...)
}

// guestNetwork returns the guest's network settings, and the first of its DNS servers that answers, or nil.
func guestNetwork(w *world.World, g *world.Guest) (static *world.Static, server resolver.Server) {
	lan, firewall := netip.MustParsePrefix(world.LAN), netip.MustParseAddr(world.FirewallAddr)
	static = cmp.Or(g.Image.Static, &world.Static{Gateway: firewall, DNS: []netip.Addr{firewall}})
	if own := g.Image.OwnDNS; own != nil {
		static.DNS = own.DNS
	}
	for _, addr := range static.DNS {
		if server == nil {
			server = resolver.At(w, func(netip.Addr) string { return "" }, addr)
		}
		// The lab does not simulate other networks, so a server there counts as a working public resolver.
		if server == nil && !lan.Contains(addr) {
			server = resolver.Public(w)
		}
	}
	return static, server
}

// pullProblem says why the guest cannot pull images, if so.
func pullProblem(w *world.World, g *world.Guest) string {
	switch static, server := guestNetwork(w, g); {
	case server == nil:
		return "none of its DNS servers answers"
	case static.Gateway.IsValid() && netip.MustParsePrefix(world.LAN).Contains(g.Address) && static.Gateway.String() != world.FirewallAddr:
		return "its gateway is not the router"
	}
	return ""
}

func validateNetwork(w *world.World, g *world.Guest) []string {
	static, server := guestNetwork(w, g)
	if !static.Gateway.IsValid() {
		return []string{"Host has not yet been configured with a default route."}
	}
	if server == nil {
		return nil // the guest is offline, so no agent runs to say so
	}
	probe := "validateNoWildcardDNS." + g.Image.Cluster
	if addrs, _ := server.Addrs(probe); len(addrs) > 0 {
		return []string{wildcardFailure(g.Image.Cluster, addrs[0])}
	}
	for _, domain := range resolver.SearchList(w, g.Image) {
		if addrs, _ := server.Addrs(probe + "." + domain); len(addrs) > 0 {
			return []string{"Unexpected domain name resolution was detected for the relative domain name with the sub-domain *." +
				g.Image.Cluster + " despite the fact that no resolution exists for a Fully Qualified Domain Name (FQDN) with same sub-domain."}
		}
	}
	return nil
}

func wildcardFailure(cluster string, addr netip.Addr) string {
	return fmt.Sprintf("DNS wildcard configuration was detected for domain *.%s - the installation will not be able to complete "+
		"while this record exists. Please remove it to proceed. The domain resolves to %s", cluster, addr)
}
