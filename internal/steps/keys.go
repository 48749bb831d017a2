package steps

import (
	"slices"
	"strings"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

// An answer may refer to a file or a variable that is not available now. That
// stops a run only if one of its steps uses the answer.

// keySets are the answers that an install still has a use for. They shrink as the cluster's life goes on.
type keySets struct {
	proxmox, localDNS, publicDNS []string
	cluster                      []string // every other answer that is not yet frozen into the cluster
	all                          []string // proxmox and cluster
}

func keysInUse(rb *Runbook) keySets {
	facts := rb.State.View()
	phase := cluster.PhaseOf(facts)
	noRecords := facts.DNS.IsZero() && !phase.Sealed() // written records can be checked by queries, without a key
	// A node that is still to be added or removed needs its machine and its record.
	changing := slices.Concat(rb.DepartedNodes(), rb.NodesWhere(func(n cluster.Node) bool { return !n.First && !n.Phase().Installed() }))
	keys := keySets{
		proxmox:  keysIf(!phase.Installed() || len(facts.Volumes) > 0 || slices.ContainsFunc(changing, cluster.Node.IsVM), "proxmox"),
		localDNS: keysIf(noRecords || len(changing) > 0, "dns.local"), publicDNS: keysIf(noRecords, "dns.public"),
	}
	rotating := ca.Rotating(rb.Cluster)
	for _, field := range allFields() {
		frozen, open := field.OnChange != answers.ApplyChange, true
		switch section, _, _ := strings.Cut(field.Key, "."); {
		case section == "proxmox", section == "dns":
			open = false
		case slices.Contains([]string{"storage", "login", "operators", "manifests", "tls"}, section): // each add-on names its own
			open = false
		case field.Key == "nodes":
			open = len(changing) > 0
		case field.Key == "kubernetes.config", field.Key == "kubernetes.patches": // a node that joins gets them too
			open = !phase.Installed() || len(rb.NodesWhere(func(n cluster.Node) bool { return !n.Phase().Installed() })) > 0
		case field.Key == "pki.key": // later it is asked for when something must be signed
			open = !phase.Installed() || rotating
		case section == "tools", section == "kubernetes" && frozen:
			open = !phase.Installed()
		case frozen:
			open = !phase.Sealed()
		}
		keys.cluster = append(keys.cluster, keysIf(open, field.Key)...)
	}
	// The values of the pod network's chart are required in every phase, as those of any other chart are.
	keys.cluster = append(keys.cluster, "kubernetes.networkChart.values")
	keys.all = slices.Concat(keys.proxmox, keys.cluster)
	return keys
}

func keysIf(used bool, keys ...string) []string {
	if !used {
		return nil
	}
	return keys
}

// requireFor fails if a selected step uses one of the unavailable answers. A nil selection is every step.
func requireFor(unavailable answers.Problems, list []engine.Step, selected engine.Selection) error {
	uses := answers.Needs{}
	for _, step := range list {
		if selected == nil || selected[step.ID] {
			uses = append(uses, step.Uses...)
		}
	}
	return slices.DeleteFunc(slices.Clone(unavailable), func(p answers.Problem) bool { return !uses.Has(p.Key) }).Err()
}

// RequireForRender fails if an answer that goes into the installer's files is unavailable.
func RequireForRender(unavailable answers.Problems) error {
	return slices.DeleteFunc(slices.Clone(unavailable), func(p answers.Problem) bool { return answers.OnChangeOf(p.Key) == answers.ApplyChange }).Err()
}

// A command on a saved cluster reads only some of its answers, so that no other
// answer's file or variable can stop it or make it wait. They are named here and
// not taken from the steps, because the lists can be made only from the answers.

// CredentialKeys are the saved answers that showing the credentials or the kubeconfig reads.
func CredentialKeys() answers.Needs {
	return answers.Needs{
		"cluster.name", "cluster.baseDomain", "cluster.distribution", "cluster.version",
		"host", "kubernetes.user", "node.address", "node.hostname", "registry",
		"nodes[].name", "network.apiAddress", "network.ingressAddress",
	}
}

// MergeKeys are those that merging the kubeconfig reads.
func MergeKeys() answers.Needs { return CredentialKeys().With("backup") }

// CertificateKeys are those that listing the certificates reads.
func CertificateKeys() answers.Needs {
	return CredentialKeys().With("certificates", "pki.ca", "tls.issuer")
}

// RotateKeys are those that Rotate reads.
func RotateKeys() answers.Needs {
	return CredentialKeys().With("certificates", "pki", "kubernetes.dnsDomain", "backup", "install", "tls.issuer", "storage")
}

// RenewKeys are those that Renew reads.
func RenewKeys() answers.Needs { return RotateKeys().With("tls", "dns.public") }

// DNSKeys are those that showing the records reads.
func DNSKeys() answers.Needs {
	return CredentialKeys().With("node", "certificates", "dns.local.provider", "dns.public.provider", "dns.public.address")
}

// StatusKeys are those that Status, Stop and Start read.
func StatusKeys() answers.Needs {
	return machineKeys().With("dns.local.provider", "dns.public.provider", "tls.issuer", "storage", "operators", "login.users[].name")
}

// SnapshotKeys are those that the commands on snapshots read.
func SnapshotKeys() answers.Needs { return StatusKeys().With("backup", "dns") }

// UpgradeKeys are those that Offer and Upgrade read.
func UpgradeKeys() answers.Needs {
	return SnapshotKeys().With("tools", "image.trustBundle", "kubernetes.config", "kubernetes.patches")
}

// ShellKeys are those that Shell reads.
func ShellKeys() answers.Needs { return CredentialKeys().With("nodes") }

// ClientKeys are those that Client reads.
func ClientKeys() answers.Needs { return CredentialKeys().With("tools", "image.trustBundle") }

// DestroyKeys are those that Destroy reads.
func DestroyKeys() answers.Needs { return machineKeys().With("dns", "backup.dir", "backup.ssh") }

func machineKeys() answers.Needs { return CredentialKeys().With("proxmox", "vm.existing", "install") }

// allFields is the field table, which is too large to make anew for each list of steps.
var allFields = sync.OnceValue(answers.Fields)
