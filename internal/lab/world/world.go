// Package world owns the lab's data: what exists, where it is kept, and what a
// new lab starts with. The simulators give it behaviour.
package world

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// Sizes in bytes.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// World is the content of world.json. It holds hashes of secrets, never secrets.
type World struct {
	VMs     []*VM     `json:"vms"`
	ISOs    []*ISO    `json:"isos"`
	Records []*Record `json:"records"`

	Proxmox    Proxmox           `json:"proxmox"`
	OPNsense   OPNsense          `json:"opnsense"`
	DME        DME               `json:"dme"`
	PiHole     PiHole            `json:"pihole"`
	AdGuard    AdGuard           `json:"adguard"`
	Cloudflare CloudflareAccount `json:"cloudflare"`
	BIND       NamedConf         `json:"bind"`
	Network    Network           `json:"network"`
	Mirror     Mirror            `json:"mirror"`
}

// Mirror is what the download sites and the image registry offer.
type Mirror struct {
	Streams       map[string]int `json:"streams"` // "4.20" to its newest patch number
	OKD           []string       `json:"okd"`     // tags, in no useful order
	InstallerSize int64          `json:"installerSize"`
	ClientSize    int64          `json:"clientSize"`
	ISOSize       int64          `json:"isoSize"`
	// PullAuthHash is the Hash of the one "user:password" that may read component images.
	PullAuthHash string `json:"pullAuthHash"`
	// Hosted holds files that the user has put on the lab's registry host, by URL.
	Hosted map[string]string `json:"hosted,omitempty"`
	// Corrupt makes downloads differ from their published checksums.
	Corrupt bool `json:"corrupt,omitempty"`
	// EchoPullSecret makes the installer reject any pull secret, which it then prints whole.
	EchoPullSecret bool `json:"echoPullSecret,omitempty"`
	// CutAfter, if set, ends each download's connection after that many bytes.
	CutAfter int64 `json:"cutAfter,omitempty"`
}

// Hash returns the hexadecimal SHA-256 of a text. The world stores secrets only in this form.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Pass simulates the passing of time, by moving each guest's timestamps back.
func (w *World) Pass(d time.Duration) {
	for _, vm := range w.VMs {
		if vm.Guest != nil {
			vm.Guest.pass(d)
		}
		disks := slices.Clone(vm.Disks)
		for _, s := range vm.Snapshots {
			disks = append(disks, s.Disks...)
		}
		for _, disk := range disks {
			if disk.System != nil {
				disk.System.pass(d)
			}
		}
	}
}
