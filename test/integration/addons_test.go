//go:build integration

package integration

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/steps"
	"snowiz/internal/steps/stepid"
)

// standIn defines a kind that OpenShift serves from an aggregated API, and so has no definition of.
func standIn(kind, plural, group, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.%[3]s}, spec: {
  group: %[3]s, scope: %[4]s, names: {plural: %[2]s, kind: %[1]s},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, kind, plural, group, scope)
}

const beforeAddons = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
- {apiVersion: v1, kind: Namespace, metadata: {name: openshift-marketplace}}
- apiVersion: config.openshift.io/v1
  kind: OAuth
  metadata: {name: cluster}
  spec: {identityProviders: [{name: theirs, type: GitHub, mappingMethod: lookup, github: {clientID: id, organizations: [toys]}}]}
- apiVersion: packages.operators.coreos.com/v1
  kind: PackageManifest
  metadata: {namespace: openshift-marketplace, name: lvms-operator, labels: {catalog: okderators}}
  status:
    catalogSource: okderators
    defaultChannel: alpha
    channels:
    - name: alpha
      currentCSVDesc: {installModes: [{type: OwnNamespace, supported: true}], annotations: {operatorframework.io/suggested-namespace: lvm}}
`

// lvmOperands are what the operator makes once it has an LVMCluster.
const lvmOperands = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: lvm, name: default}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: lvm, name: vg-manager}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: topolvm.io, metadata: {name: lvms-vg1, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {namespace: lvm, name: vg-manager}
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: vg-manager, image: lvms.invalid/lvms}]}}}
`

// operate answers what snowiz says that it waits for. The server validates each status against the real schema.
func (c *operatedCluster) operate(t *testing.T, waiting string) {
	status := func(namespace, object, status string) {
		c.Kubectl(t, "", "patch", "-n", namespace, object, "--subresource=status", "--type=merge", "--warnings-as-errors", "-p", "status: "+status)
	}
	const csv, now = "lvms-operator.v1", `"2026-01-02T03:00:00Z"`
	switch pod, _ := strings.CutPrefix(waiting, "the pod "); {
	case strings.HasPrefix(waiting, "the catalog okderators is not ready"):
		status("openshift-marketplace", "catalogsource/okderators", "{connectionState: {lastObservedState: READY}}")
	case waiting == "OLM is choosing a version":
		c.Apply(t, `{apiVersion: operators.coreos.com/v1alpha1, kind: InstallPlan, metadata: {namespace: lvm, name: plan}, spec: {approval: Automatic, approved: true, clusterServiceVersionNames: []}}`)
		status("lvm", "installplan/plan", "{phase: Installing, catalogSources: []}")
		status("lvm", "subscription/lvms-operator", "{lastUpdated: "+now+", installPlanRef: {name: plan}, currentCSV: "+csv+"}")
	case waiting == "OLM is creating the operator's objects":
		c.Apply(t, `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {namespace: lvm, name: `+csv+`}, spec: {displayName: LVM, version: 1.0.0, install: {strategy: deployment}}}`)
		status("lvm", "csv/"+csv, "{phase: Failed, reason: InstallCheckFailed, message: install timeout}")
		status("lvm", "subscription/lvms-operator", "{installedCSV: "+csv+"}")
	case waiting == csv+" is Failed: install timeout":
		status("lvm", "csv/"+csv, "{phase: Succeeded, reason: InstallSucceeded}")
	case waiting == "LVM Storage is starting":
		status("lvm", "lvmcluster/lvmcluster", "{state: Failed, deviceClassStatuses: [{nodeStatus: [{excluded: [{name: /dev/sdb, reasons: [busy]}]}]}]}")
	case waiting == "LVM Storage is Failed: /dev/sdb: busy":
		c.Apply(t, lvmOperands)
		status("lvm", "lvmcluster/lvmcluster", "{state: Ready}")
	case pod != waiting && strings.HasSuffix(pod, " is Pending"):
		c.Kubectl(t, "", "patch", "-n", "lvm", "pod", strings.Fields(pod)[0], "--subresource=status", "-p", "status: {phase: Succeeded}")
	case strings.HasPrefix(waiting, "persistentvolumeclaims/"):
		c.Kubectl(t, "", "patch", "-n", "lvm", strings.Fields(waiting)[0], "-p", "metadata: {finalizers: null}")
	}
}

// runAddons runs the add-ons of a group one by one. It ends early at the text until, since no OAuth server runs here.
func (c *operatedCluster) runAddons(t *testing.T, group, until string) (said string) {
	t.Helper()
	list := engine.Subset(steps.New(c.install.Cluster).Steps(nil), func(s engine.Step) bool {
		return (s.ID == group || slices.Contains(s.Groups, group)) && s.ID != stepid.StorageDisk
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := engine.Run(ctx, list, engine.NewStream(c.install.Redactor.Redact, func(e engine.Event) {
		if said += e.Text + "\n"; e.Text == until {
			cancel()
		} else if e.Kind == engine.KindProgress {
			c.operate(t, e.Text)
		}
	}), engine.Options{})
	if err != nil && ctx.Err() == nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return said
}

func testAddons(t *testing.T, c *operatedCluster, release string) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("TOOLS"), "olm-crds", "*.yaml"))
	oauth, _ := filepath.Glob(filepath.Join(os.Getenv("SNOWIZ_REFERENCE_DIR"), "crds", release, "*_oauths.crd.yaml"))
	documents := []string{standIn("PackageManifest", "packagemanifests", "packages.operators.coreos.com", "Namespaced"), standIn("Group", "groups", "user.openshift.io", "Cluster")}
	for _, file := range slices.Concat(files, oauth, []string{filepath.Join(filepath.Dir(oauth[0]), "lvm.yaml")}) {
		data, err := os.ReadFile(file)
		noError(t, err)
		documents = append(documents, string(data))
	}
	c.Apply(t, strings.Join(documents, "\n---\n"))
	c.Kubectl(t, "", "wait", "crd", "--all", "--for=condition=Established")
	c.Apply(t, beforeAddons)
	c.install.Yes, c.install.Answers.Registry = true, answers.Registry{}
	t.Run("storage", func(t *testing.T) { testStorage(t, c) })
	t.Run("login", func(t *testing.T) { testLogin(t, c) })
}

// changesNothing fails the test if work writes to the API.
func (c *operatedCluster) changesNothing(t *testing.T, work func()) {
	t.Helper()
	before := c.Writes(t)
	if work(); c.Writes(t) != before {
		t.Errorf("a second run made %d writes", c.Writes(t)-before)
	}
}

func testStorage(t *testing.T, c *operatedCluster) {
	a := c.install.Answers
	a.Storage.Size, a.Operators = 50*answers.GiB, []answers.Operator{{Name: answers.LVMStorage, Catalog: answers.OKDerators}}
	mentions(t, c.runAddons(t, "storage", ""), "install timeout", "/dev/sdb: busy", "try a small volume")
	mentions(t, c.Kubectl(t, "", "get", "-n", "lvm", "lvmcluster,operatorgroup", "-o", "jsonpath={.items[*].spec}"),
		`"paths":["/dev/disk/by-id/wwn-0x5`, `"default":true`, `"targetNamespaces":["lvm"]`)
	c.changesNothing(t, func() { c.runAddons(t, "storage", "") })

	a.Storage.Size *= 2 // the namespace's labels must admit a privileged pod
	mentions(t, c.runAddons(t, "storage", ""), "the pod snowiz-storage-grow is Pending")
	a.Storage.Size, a.Operators = 0, nil
	c.runAddons(t, "storage", "")
	if left := c.Kubectl(t, "", "get", "-A", "pods,pvc,lvmcluster,subscription,csv,operatorgroup,catalogsource", "-o", "name"); strings.Contains(left, "lvm") ||
		strings.Contains(left, "storage") || strings.Contains(left, "coreos") {
		t.Errorf("these are left:\n%s", left)
	}
}

func testLogin(t *testing.T, c *operatedCluster) {
	const password, until = `pa:ss "wörd" $HOME`, "log in as anna"
	providers := func() string {
		return c.Kubectl(t, "", "get", "oauth/cluster", "-o", "jsonpath={.spec.identityProviders}")
	}
	theirs := providers()
	c.install.Answers.Login.Users = []answers.User{{Name: "anna", Admin: true, Password: secret.New(password)}, {Name: "dan"}}
	c.runAddons(t, stepid.Login, until)
	c.changesNothing(t, func() { mentions(t, c.runAddons(t, stepid.Login, until), until) })
	mentions(t, providers(), strings.TrimSuffix(theirs, "]"), `"fileData":{"name":"snowiz-htpasswd"}`)
	mentions(t, c.Kubectl(t, "", "auth", "can-i", "*", "*", "--as=anna", "--as-group=cluster-admins"), "yes")

	file := filepath.Join(t.TempDir(), "htpasswd")
	data, err := base64.StdEncoding.DecodeString(c.Kubectl(t, "", "get", "-n", "openshift-config", "secret/snowiz-htpasswd", "-o", "jsonpath={.data.htpasswd}"))
	noError(t, err)
	noError(t, os.WriteFile(file, data, 0o600))
	accounts, err := c.install.Accounts()
	noError(t, err)
	for _, try := range []struct {
		user, password string
		right          bool
	}{{"anna", password, true}, {"dan", accounts[1].Password, true}, {"dan", password, false}} {
		verify := exec.CommandContext(t.Context(), "htpasswd", "-v", "-i", file, try.user)
		verify.Stdin = strings.NewReader(try.password)
		if out, err := verify.CombinedOutput(); (err == nil) != try.right {
			t.Errorf("htpasswd -v %s: %v: %s", try.user, err, out)
		}
	}

	c.install.Answers.Login.Users = nil
	c.runAddons(t, stepid.Login, "")
	if left := c.Kubectl(t, "", "get", "-n", "openshift-config", "secrets,groups,clusterrolebindings", "-o", "name"); providers() != theirs || strings.Contains(left, "snowiz") || strings.Contains(left, "/cluster-admins") {
		t.Errorf("the providers are %s, and these are left:\n%s", providers(), left)
	}
}
