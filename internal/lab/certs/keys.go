package certs

import (
	"crypto/x509"
	"path/filepath"

	"snowiz/internal/lab/world"
)

// Keys is what the simulated servers keep to themselves.
type Keys struct {
	Root     Pair `json:"root"` // stands for the system's CAs
	Web      Pair `json:"web"`  // every public site
	Proxmox  Pair `json:"proxmox"`
	OPNsense Pair `json:"opnsense"`
	// Node lends its key to every cluster's API, so that an image carries only certificates.
	Node Pair `json:"node"`
	// DMESecret is needed whole, to check signatures.
	DMESecret  string `json:"dmeSecret"`
	TSIGSecret string `json:"tsigSecret,omitempty"` // likewise
}

// KeysFile returns the keys of the lab in dir.
func KeysFile(dir string) *world.File[Keys] {
	return world.NewFile[Keys](filepath.Join(dir, "keys.json"))
}

// Generate fills in every pair.
func (k *Keys) Generate() (err error) {
	for _, each := range []struct {
		pair     *Pair
		template *x509.Certificate
		signer   *Pair
	}{
		{&k.Root, Authority("snowiz demo root"), nil},
		{&k.Web, Server(append(world.WebNames(), world.DMEName, world.RegistryName)...), &k.Root},
		{&k.Proxmox, Server("pve1."+world.Domain, world.ProxmoxName, "pve1", world.ProxmoxAddr), nil},
		{&k.OPNsense, Server(world.FirewallName), nil},
		{&k.Node, Server("node"), nil},
	} {
		if *each.pair, err = Issue(each.template, each.signer); err != nil {
			return err
		}
	}
	return nil
}
