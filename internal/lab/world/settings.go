package world

import "time"

// Fault is a failure that the lab simulates in each run that asks for it.
type Fault string

// The faults.
const (
	SlowInstall     Fault = "slow-install"
	APIReboot       Fault = "api-reboot"
	NoNetwork       Fault = "no-network"
	NoRegistry      Fault = "no-registry"
	PullFails       Fault = "pull-fails"
	ValidationStall Fault = "validation-stall"
	ISOReboot       Fault = "iso-reboot"
	SlowDisk        Fault = "slow-disk"
	WorkstationDNS  Fault = "workstation-dns"
	Upload413       Fault = "upload-413"
	UnboundDown     Fault = "unbound-down"
	VMStopped       Fault = "vm-stopped"
	VMDeleted       Fault = "vm-deleted"
	ResolverDown    Fault = "resolver-down"
	CatalogDown     Fault = "catalog-down"
	BundleFails     Fault = "bundle-fails"
	DiskNotBlank    Fault = "disk-not-blank"
	LoginFails      Fault = "login-fails"
	NodeSilent      Fault = "node-silent"
	JoinFails       Fault = "join-fails"
	ReleaseRefused  Fault = "release-refused"
	UpgradeStalls   Fault = "upgrade-stalls"
)

// Settings apply to one run of snowiz. The World is shared by all runs.
type Settings struct {
	Dir         string
	Fault       Fault
	InstallTime time.Duration
	TaskTime    time.Duration // of a Proxmox task
	BuildTime   time.Duration // of an image
	Latency     time.Duration // added to each request and DNS query

	DownloadRate, UploadRate           int64 // bytes a second; 0 is unshaped
	InstallerSize, ClientSize, ISOSize int64 // 0 is the world's
	LogFlood                           int64 // further lines from the installer

	RealGuests bool // a test runs the VMs: uploads are kept, and a shutdown waits for the guest

	Filler       string // a gzip file that pads the archives, if set
	ReferenceDir string // holds Proxmox's published API schema, if set
	WritesFile   string // lists each write to Proxmox with its parameters, if set
}
