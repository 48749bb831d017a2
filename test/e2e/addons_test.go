package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
	"snowiz/internal/steps"
	"snowiz/internal/steps/addon/login"
	"snowiz/test/rig"
)

const (
	oauthConfig   = "oauths.config.openshift.io//cluster"
	htpasswd      = "secrets/openshift-config/snowiz-htpasswd"
	lvmClass      = "storageclasses.storage.k8s.io//lvms-vg1"
	subscriptions = "subscriptions.operators.coreos.com/"
	csvs          = "clusterserviceversions.operators.coreos.com/"
	groups        = "operatorgroups.operators.coreos.com/"
	gitOps        = "openshift-gitops-operator"
)

// has fails the test unless the cluster has each object, or each collection has one. A path after "no " must have none.
func has(r *rig.Rig, paths ...string) {
	r.T.Helper()
	for _, path := range paths {
		path, absent := strings.CutPrefix(path, "no ")
		ref := rig.Ref(path)
		if found := r.Object(path) != nil || ref.Name == "" && len(r.Objects().List(ref)) > 0; found == absent {
			r.T.Errorf("%s is there: %t", path, found)
		}
	}
}

// refuses requires exit 3 with these texts, and no write.
func refuses(r *rig.Rig, flag string, texts ...string) {
	r.T.Helper()
	r.WritesNothing(func() { r.Install(strings.Fields(flag)...).Exits(3).Says(texts...) })
}

func isSettled(r *rig.Rig) {
	r.T.Helper()
	r.WritesNothing(func() {
		if started := r.Install("--output=json").Exits(0).Events(engine.KindStart); slices.ContainsFunc(started, isWork) {
			r.T.Errorf("a further run started %v", started)
		}
	})
}

type shownCredentials struct {
	User, Password string
	Users          []login.Account
}

func credentialsOf(r *rig.Rig) shownCredentials {
	return rig.JSON[shownCredentials](r.Run("credentials", "--output=json").Exits(0))
}

func TestFromNothingToAnApplicationWithAVolume(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	example, err := filepath.Abs("../../examples/manifests")
	r.Check(err)
	r.Answer("storage.size", "200GiB", "login.users", "[{name: anna, admin: true}, {name: developer}]", "login.removeKubeadmin", "true",
		"operators", "[{name: "+gitOps+"}]", "manifests", example, "registry.enabled", "true")
	r.WritesNothing(func() {
		r.Run("plan").Exits(0).Says("add a data disk of 200 GiB", "install "+gitOps, "add the users anna, developer", "remove kubeadmin", "apply your manifests: 6 objects")
	})
	// With some time to it, the operators are slow, and the changes restart the API.
	first := r.Install("--demo-time=3s").Exits(0).Says("lvms-vg1, 200", "anna (administrator), developer", "Argo CD", "6 objects")
	isSettled(r)
	has(r, lvmClass, "no secrets/kube-system/kubeadmin", "no pods/", "no persistentvolumeclaims/openshift-lvm-storage/", "no oauthaccesstokens.oauth.openshift.io")
	for _, claim := range []string{"notes/notes", "openshift-image-registry/snowiz-registry"} {
		if c := r.Object("persistentvolumeclaims/" + claim); cluster.Text(c, "status", "phase")+cluster.Text(c, "spec", "storageClassName") != "Boundlvms-vg1" {
			t.Errorf("the claim %s is %v", claim, c)
		}
	}
	shown := credentialsOf(r)
	for _, u := range shown.Users {
		if first.Omits(u.Password); !r.Objects().Accepts(u.Name, u.Password) || r.Objects().IsAdmin(u.Name) != (u.Name == "anna") {
			t.Errorf("%s cannot log in, or has the wrong role", u.Name)
		}
	}
	if len(shown.Users) != 2 || shown.User != "anna" || registryDisks(r) != 1 {
		t.Errorf("the credentials are for %s and %d users, and the VM has %d data disks", shown.User, len(shown.Users), registryDisks(r))
	}
	var status steps.Status
	r.Await("a status that had the time to ask every add-on", func() bool {
		status = rig.JSON[steps.Status](r.Run("status", "--output=json").Exits(0))
		return !slices.ContainsFunc(status.Addons, func(a steps.AddonStatus) bool { return a.Status == "unknown" })
	})
	if len(status.Addons) != 5 || slices.ContainsFunc(status.Addons, func(a steps.AddonStatus) bool { return !a.Healthy }) {
		t.Errorf("the add-ons are %+v", status.Addons)
	}

	r.Edit(groups+gitOps+"/snowiz", "")
	r.Edit("deployments.apps/notes/notes", "")
	r.Run("status", "--check").Exits(3).Says("An add-on is not healthy: `snowiz apply")
	r.Install().Exits(0)
	has(r, groups+gitOps+"/snowiz", "deployments.apps/notes/notes")

	r.Check(os.RemoveAll(r.StateDir()))
	r.Run("restore", filepath.Join(r.Dir(), "backup")).Exits(0)
	if !slices.Equal(credentialsOf(r).Users, shown.Users) {
		t.Error("the backup has other passwords")
	}
	r.Run("rebuild", "--yes").Exits(0).Says("the data disk of 200").Omits("missing or damaged")
	if u := credentialsOf(r).Users[0]; !r.Objects().Accepts(u.Name, u.Password) || len(r.OwnVMs()[0].Disks) != 3 {
		t.Errorf("after a rebuild, the login fails or the VM has %d disks", len(r.OwnVMs()[0].Disks))
	}
	r.Run("destroy").Exits(3).Says("will be lost, with every volume on it")
}

func TestStorageGrowsAndNeverLosesData(t *testing.T) {
	t.Parallel()
	r := installed(t, "registry.enabled", "true")
	r.Answer("storage.size", "50GiB")
	r.Install("--demo-fault=disk-not-blank", "--stall-timeout=500ms").Exits(1).Says("invalid filesystem signature", "the disk must be blank")
	r.Install().Exits(0)
	if claim := r.Object("persistentvolumeclaims/openshift-image-registry/snowiz-registry"); cluster.Text(claim, "spec", "storageClassName") != "" {
		t.Error("the registry's images were left behind")
	}
	r.Answer("storage.size", "80GiB")
	r.Install().Exits(0).Says("grow the data disk")
	if pool := r.Objects().ThinPool; pool != 72*world.GiB || registryDisks(r) != 2 {
		t.Errorf("the pool has %d bytes, on %d disks", pool, registryDisks(r))
	}
	isSettled(r)
	r.Answer("storage.size", "60GiB")
	refuses(r, "--yes", "cannot shrink", "80GiB or more")
	r.Answer("storage.size", "80GiB")

	var slot, disk string
	r.Stage(func(w *world.World) {
		config := w.VM(r.Cluster("sno").Facts().VM.ID).Config
		for key, setting := range config {
			if strings.Contains(setting, "size=80G") {
				slot, disk = key, setting
			}
		}
		delete(config, slot)
	})
	refuses(r, "--yes", "no longer has the data disk", "wwn="+world.ParseProperties(disk)["wwn"])
	r.Stage(func(w *world.World) { w.VM(r.Cluster("sno").Facts().VM.ID).Config[slot] = disk })

	r.Edit("persistentvolumeclaims/default/photos", `{"spec": {"storageClassName": "lvms-vg1"}}`)
	r.Answer("storage.size", "")
	refuses(r, "", "still holds data: the claim default/photos")
	refuses(r, "--yes", "still holds data: the claim default/photos")
	r.WritesNothing(func() { r.Install("--skip=storage").Exits(0) })
	r.Edit("persistentvolumeclaims/default/photos", "")
	refuses(r, "", "would remove what is no longer in the answers")
	r.Install("--yes").Exits(0)
	has(r, "no "+subscriptions, "no "+csvs, "no lvmclusters.lvm.topolvm.io")
	isSettled(r)
	r.Answer("storage.size", "80GiB")
	r.Install().Exits(0).Omits("add a data disk")
}

func TestLoginsBesideTheUsersOwn(t *testing.T) {
	t.Parallel()
	r := installed(t)
	secretOf := func(file string) string {
		return fmt.Sprintf(`{"data": {"htpasswd": %q}}`, base64.StdEncoding.EncodeToString([]byte(file)))
	}
	r.Edit(oauthConfig, `{"spec": {"identityProviders": [{"name": "sso", "type": "OpenID", "openID": {"issuer": "https://sso.example"}},
		{"name": "old", "type": "HTPasswd", "htpasswd": {"fileData": {"name": "old"}}}]}}`)
	r.Edit("secrets/openshift-config/old", secretOf("bea:hash\n"))
	r.Edit("users.user.openshift.io//carl", `{"identities": ["sso:1234"]}`)
	r.Edit("groups.user.openshift.io//cluster-admins", `{"users": ["carl"]}`)
	theirs := fmt.Sprint(r.Object(oauthConfig)["spec"], r.Object("groups.user.openshift.io//cluster-admins"))
	for name, provider := range map[string]string{"bea": "old", "carl": "sso"} {
		r.Answer("login.users", "[{name: "+name+"}]")
		refuses(r, "--yes", name+" already belongs to the identity provider "+provider)
	}

	const given = `pa:ss "wörd" $HOME`
	r.Env = []string{"ANNA=" + given}
	r.Answer("login.users", `[{name: anna, admin: true, password: "env:ANNA"}, {name: dan}]`, "login.removeKubeadmin", "true")
	r.Install("--demo-fault=login-fails", "--stall-timeout=500ms").Exits(1).Says("does not take the password of anna")
	has(r, "secrets/kube-system/kubeadmin")
	r.Answer("login.removeKubeadmin", "")
	r.Install().Exits(0).Omits(given)
	if o := r.Objects(); !o.Accepts("anna", given) || !o.IsAdmin("anna") || o.IsAdmin("carl") || o.IsAdmin("dan") || credentialsOf(r).Users[0].Password != "" {
		t.Errorf("the logins are wrong: %+v", credentialsOf(r).Users)
	}

	// A line is added as OpenShift's manual has it, which drops snowiz's annotation.
	file := string(clusterBytes(r, rig.Ref(htpasswd), "data", "htpasswd"))
	r.Edit(htpasswd, "")
	r.Edit(htpasswd, secretOf(file+"guest:hash\r\n"))
	isSettled(r)
	r.Env = []string{"ANNA=another one"}
	r.Answer("login.users", `[{name: anna, password: "env:ANNA"}]`)
	refuses(r, "", "the user dan")
	r.Install("--yes").Exits(0)
	has(r, "no users.user.openshift.io//dan", "no identities.user.openshift.io//snowiz:dan", "no groups.user.openshift.io//snowiz-admins")
	if o := r.Objects(); o.Accepts("anna", given) || !o.Accepts("anna", "another one") || o.IsAdmin("anna") || !strings.Contains(o.OAuth.Wanted["snowiz"], "guest:hash\n") {
		t.Errorf("after the change, the file is %q", o.OAuth.Wanted["snowiz"])
	}
	isSettled(r)

	r.Edit(htpasswd, secretOf(strings.Replace(r.Objects().OAuth.Wanted["snowiz"], "guest:hash\n", "", 1)))
	r.Answer("login.users", "")
	r.Install("--yes").Exits(0)
	if now := fmt.Sprint(r.Object(oauthConfig)["spec"], r.Object("groups.user.openshift.io//cluster-admins")); now != theirs {
		t.Errorf("the user's own were %s, and are %s", theirs, now)
	}
	isSettled(r)
}

func TestOneFailingOperatorBlocksNoOther(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Edit("namespaces//crowded", "{}")
	r.Edit(groups+"crowded/a", `{"spec": {}}`)
	r.Edit(groups+"crowded/b", `{"spec": {}}`)
	r.Answer("login.users", "[{name: anna}]", "operators", `[{name: gitops}, {name: cloudnative-pg}, {name: grafana-operator, channel: v4},
		{name: keycloak-operator, namespace: openshift-operators}, {name: openshift-pipelines-operator-rh, namespace: crowded},
		{name: openshift-cert-manager-operator, catalog: community-operators}, {name: kubevirt-hyperconverged}]`)
	r.Install().Exits(1).Says("did you mean "+gitOps, "set its channel to one of: v5", "asks for the mode AllNamespaces", "has 2 OperatorGroups",
		"the catalog redhat-operators has it", "are advised for")
	has(r, csvs+"openshift-operators/cloudnative-pg.v1.27.0", "hyperconvergeds.hco.kubevirt.io/openshift-cnv/kubevirt-hyperconverged", "users.user.openshift.io//anna")

	r.Edit("virtualmachines.kubevirt.io/default/windows", "{}")
	r.Answer("operators", "[{name: "+gitOps+"}]")
	refuses(r, "--yes", "still has 1 VMs, such as default/windows")
	r.Edit("virtualmachines.kubevirt.io/default/windows", "")
	r.Install("--yes", "--demo-fault=bundle-fails").Exits(1).Says("bundle could not be fetched")
	has(r, "no "+csvs, "no "+groups+"openshift-cnv/", groups+"openshift-operators/global-operators", "namespaces//openshift-cnv")
	r.Install().Exits(0).Says("start the install of " + gitOps + " again")

	subscription := subscriptions + gitOps + "/" + gitOps
	r.Edit(subscription, `{"spec": {"channel": "gitops-1.17"}}`)
	isSettled(r)
	r.Answer("operators", "[{name: "+gitOps+", channel: gitops-1.18}]")
	r.Install().Exits(0).Says("to the channel gitops-1.18")
	r.Answer("operators", "[{name: "+gitOps+", namespace: elsewhere}]")
	refuses(r, "--yes", "cannot move to elsewhere")
}

func TestWhatTheUserInstalledIsNeverTakenOver(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Edit("namespaces//mine", "{}")
	r.Edit(groups+"mine/mine", `{"spec": {"targetNamespaces": ["mine"]}}`)
	r.Edit(subscriptions+"mine/lvm", `{"spec": {"name": "lvms-operator", "source": "redhat-operators", "sourceNamespace": "openshift-marketplace"}}`)
	r.Answer("operators", "[{name: lvms-operator, namespace: other}]")
	r.WritesNothing(func() { r.Install().Exits(0).Says("installed by someone else") })
	r.Edit("lvmclusters.lvm.topolvm.io/mine/mine", "{}")
	r.Answer("operators", "", "storage.size", "50GiB")
	refuses(r, "--yes", "an LVMCluster that snowiz did not make, mine/mine")
	r.Answer("storage.size", "")
	r.WritesNothing(func() { r.Install("--yes").Exits(0) })

	r.Edit(subscriptions+"openshift-operators/held", `{"spec": {"name": "cloudnative-pg", "installPlanApproval": "Manual", "source": "certified-operators", "sourceNamespace": "openshift-marketplace"}}`)
	r.Answer("operators", "[{name: grafana-operator}]")
	r.Install().Exits(1).Says("waits for approval", "patch installplan install-")
	r.Answer("operators", "[{name: grafana-operator}, {name: keycloak-operator}]")
	r.Install("--only=operator-keycloak-operator", "--demo-fault=catalog-down", "--stall-timeout=500ms").Exits(1).Says("redhat-operators is not ready: TRANSIENT_FAILURE")
}

func TestOKDUsesAThirdPartysCatalogOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	r := installed(t, "cluster.distribution", "okd", "cluster.pullSecret", "")
	r.Answer("operators", "[{name: gitops-operator}]")
	r.Install().Exits(1).Says("{name: gitops-operator, catalog: okderators}")
	const catalog = "catalogsources.operators.coreos.com/openshift-marketplace/okderators"
	has(r, "no "+catalog)
	r.Answer("storage.size", "50GiB", "operators", "[{name: lvms-operator, catalog: okderators}, {name: gitops-operator, catalog: okderators}, {name: community-kubevirt-hyperconverged}]")
	r.Install().Exits(0)
	has(r, catalog, lvmClass, "argocds.argoproj.io", "hyperconvergeds.hco.kubevirt.io/kubevirt-hyperconverged/")
	r.Answer("storage.size", "", "operators", "")
	r.Install("--yes").Exits(0)
	has(r, "no "+catalog, "no "+subscriptions, "no "+csvs)
}

func TestManifestsComeLastOnEveryDistribution(t *testing.T) {
	t.Parallel()
	const (
		widget = "{apiVersion: toys.test/v1, kind: Widget, metadata: {namespace: toys, name: one}}\n---\n"
		rest   = `{apiVersion: v1, kind: Namespace, metadata: {name: toys}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.toys.test}, spec: {scope: Namespaced, names: {kind: Widget}, versions: [{name: v1}]}}
---
`
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: toys, name: settings}}\n---\n"
		theirs   = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: toys, name: theirs}, data: {a: new}}\n---\n"
		// The kind comes with an operator that a later object asks for.
		grafana = `{apiVersion: grafana.integreatly.org/v1beta1, kind: Grafana, metadata: {namespace: toys, name: graphs}}
---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {namespace: openshift-operators, name: grafana},
 spec: {name: grafana-operator, source: community-operators, sourceNamespace: openshift-marketplace}}
`
	)
	for extra, answers := range map[string][]string{grafana: nil, "": rig.Kubernetes()} {
		t.Run(fmt.Sprint("kubernetes=", answers != nil), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			file := filepath.Join(r.Home, "toys.yaml")
			write := func(text string) { r.Check(os.WriteFile(file, []byte(text), 0o600)) }
			write(widget + "kind: ConfigMap\n")
			r.Answer(append(answers, "manifests", file)...)
			refuses(r, "", "toys.yaml")
			write(widget + settings + rest + extra)
			r.Install().Exits(0)
			has(r, "widgets.toys.test/toys/one", "configmaps/toys/settings")
			isSettled(r)

			r.Edit("configmaps/toys/theirs", `{"data": {"a": "old"}}`)
			write(widget + settings + theirs + rest + extra)
			refuses(r, "", "would change what snowiz did not make", "toys/theirs")
			r.Install("--yes").Exits(0)
			r.Answer("manifests", "")
			refuses(r, "", "would remove", "toys/settings")
			r.Install("--yes").Exits(0).Says("toys/one is no longer in the manifests and stays")
			has(r, "no configmaps/toys/settings", "configmaps/toys/theirs", "widgets.toys.test/toys/one", "namespaces//toys")
			isSettled(r)
		})
	}
}

func TestAddonsAreCheckedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	const virtualization = "[{name: kubevirt-hyperconverged}]"
	for want, c := range map[string]struct {
		answers []string
		stage   func(*world.World)
	}{
		`data-disk: the token sees no storage "pond"`: {answers: []string{"storage.size", "50GiB", "storage.proxmoxStorage", "pond"}},
		"the system disk and the data disk need": {answers: []string{"storage.size", "8000GiB"}, stage: func(w *world.World) {
			for _, s := range w.Proxmox.Storages {
				s.Type = strings.Replace(s.Type, "lvmthin", "lvm", 1)
			}
		}},
		"leave out: OperatorLifecycleManager, marketplace": {answers: []string{"storage.size", "50GiB", "image.baselineCapability", "None", "image.capabilities", "Ingress"}},
		"give the VM 19GiB or more":                        {answers: []string{"operators", "[{name: " + gitOps + "}]", "vm.memory", "16GiB"}},
		"with which Virtualization cannot run VMs":         {answers: []string{"operators", virtualization, "vm.cpu", "x86-64-v3"}},
		"neither VT-x nor AMD-V": {answers: []string{"operators", virtualization}, stage: func(w *world.World) {
			w.Proxmox.Nodes[0].CPUFlags = strings.Replace(w.Proxmox.Nodes[0].CPUFlags, "svm", "", 1)
		}},
		"no entry for registry.redhat.io": {answers: []string{"storage.size", "50GiB", "cluster.pullSecret", `{"auths":{"quay.io":{"auth":"YTpi"}}}`}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			if r.Answer(c.answers...); c.stage != nil {
				r.Stage(c.stage)
			}
			refuses(r, "--yes", want)
		})
	}
}

func TestCorrectingWhatWasNeverMadeAsksNothing(t *testing.T) {
	t.Parallel()
	r := installed(t)
	manifest := func(namespace string) {
		path := filepath.Join(r.Dir(), "notes.yaml")
		r.Check(os.WriteFile(path, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: "+namespace+"}}"), 0o600))
		r.Answer("manifests", path)
	}
	manifest("nowhere")
	r.Answer("operators", "[{name: gitops-operater, catalog: okderators}]")
	r.Install("--stall-timeout=1s").Exits(1).Says("did you mean", "add its namespace")
	manifest("default")
	r.Answer("operators", "[{name: gitops-operator, catalog: okderators}]")
	r.Install().Exits(0)
}

func TestTheLastAdministratorIsNotLostUnnoticed(t *testing.T) {
	t.Parallel()
	r := installed(t, "login.users", "[{name: anna, admin: true}]", "login.removeKubeadmin", "true")
	r.Edit("clusterrolebindings.rbac.authorization.k8s.io//snowiz-admins", "")
	r.WritesNothing(func() { r.Run("status").Exits(0).Says("its binding was changed") })
	r.Answer("login.users", "", "login.removeKubeadmin", "")
	refuses(r, "", "no administrator with a password would be left")
	r.Install("--yes").Exits(0).Says("none but the kubeconfig")
}
