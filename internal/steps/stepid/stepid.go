// Package stepid lists the IDs of all steps. They are a public contract: --only
// and --skip take them, and events carry them.
package stepid

// The steps that both distributions have.
const (
	Preflight   = "preflight"
	Tools       = "tools"
	VM          = "vm"
	LocalDNS    = "local-dns"
	PublicDNS   = "public-dns"
	Seal        = "seal"
	Backup      = "backup"
	Boot        = "boot"
	Tidy        = "tidy"
	FinalBackup = "final-backup"
)

// The steps that only OpenShift and OKD have.
const (
	Image   = "image"
	RootFS  = "rootfs"
	Upload  = "upload"
	Attach  = "attach"
	Install = "install"
)

// The steps that only Kubernetes has.
const (
	CloudImage     = "cloud-image"
	Keys           = "keys"
	SSH            = "ssh"
	Host           = "host"
	Containerd     = "containerd"
	KubeadmConfig  = "kubeadm-config"
	KubeadmCerts   = "kubeadm-certs"
	Kubeconfigs    = "kubeconfigs"
	ControlPlane   = "control-plane"
	API            = "api"
	UploadConfig   = "upload-config"
	BootstrapToken = "bootstrap-token"
	KubeProxy      = "kube-proxy"
	PodNetwork     = "pod-network"
	ClusterDNS     = "cluster-dns"
	Charts         = "charts"
	Manifests      = "manifests"
	Kubectl        = "kubectl"
)

// The steps that only a cluster of several nodes has. A further node's step has the ID STEP:NODE.
const (
	Join       = "join"
	Remove     = "remove"
	Keepalived = "keepalived"
	Routes     = "routes"
)

// The add-ons, which follow either distribution's install.
const (
	CA            = "ca"
	RegistryDisk  = "registry-disk"
	Registry      = "registry"
	Certificates  = "certificates"
	Context       = "context"
	StorageDisk   = "storage-disk"
	Storage       = "storage"
	Login         = "login"
	ACME          = "acme"
	TLS           = "tls"
	Kubeadmin     = "kubeadmin"
	UserManifests = "user-manifests"
)

// Operator returns the ID of the step that installs a package.
func Operator(name string) string { return "operator-" + name }

// The steps of snapshots.
const (
	Snapshot        = "snapshot"
	SnapshotRecords = "snapshot-records"
	SnapshotDelete  = "snapshot-delete"
	PowerOff        = "power-off"
	Rollback        = "rollback"
	Finish          = "finish"
)

// The steps of an upgrade.
const (
	UpgradeRequest = "upgrade-request"
	Upgrade        = "upgrade"
	UpgradePools   = "upgrade-pools"
	UpgradeRecords = "upgrade-records"
)

// The steps of stop and start.
const (
	Shutdown = "shutdown"
	PowerOn  = "power-on"
	Healthy  = "healthy"
)
