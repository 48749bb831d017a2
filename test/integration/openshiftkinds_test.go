//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/kube"
)

// The releases whose CRDs are under SNOWIZ_REFERENCE_DIR, in crds/RELEASE.
const (
	oldestRelease = "4.16"
	newestRelease = "4.21"
)

// clusterOperatorKind stands in for the one kind that snowiz uses and the
// reference has no CRD of. snowiz only reads its conditions.
const clusterOperatorKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteroperators.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {plural: clusteroperators, kind: ClusterOperator}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
`

// openShiftCRDs returns OpenShift's own definitions of the kinds that snowiz uses.
func openShiftCRDs(t *testing.T, release string) string {
	t.Helper()
	dir := os.Getenv("SNOWIZ_REFERENCE_DIR")
	if dir == "" {
		t.Skip("SNOWIZ_REFERENCE_DIR is not set")
	}
	documents := []string{clusterOperatorKind}
	for _, pattern := range []string{"*_clusterversions*.crd.yaml", "00_configs*.crd.yaml"} {
		pattern = filepath.Join(dir, "crds", release, pattern)
		files, _ := filepath.Glob(pattern)
		if len(files) != 1 {
			t.Fatalf("%s matches %q, want one file", pattern, files)
		}
		data, err := os.ReadFile(files[0])
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(data))
	}
	return strings.Join(documents, "\n---\n")
}

// startOpenShift starts a control plane that knows the kinds of a release.
func startOpenShift(t *testing.T, release string) *controlPlane {
	t.Helper()
	definitions := openShiftCRDs(t, release)
	cp := startControlPlane(t)
	cp.Apply(t, definitions)
	for plural, group := range map[string]string{
		"clusteroperators": "config.openshift.io", "clusterversions": "config.openshift.io", "configs": "imageregistry.operator.openshift.io",
	} {
		cp.await(t, func(ctx context.Context) error {
			served, err := cp.Client.Raw(ctx, "/apis/"+group+"/v1")
			if err == nil && !strings.Contains(string(served), `"`+plural+`"`) {
				return fmt.Errorf("%s is not served", plural)
			}
			return err
		})
	}
	return cp
}

func TestOpenShiftOnRealAPIServer(t *testing.T) {
	for _, release := range []string{oldestRelease, newestRelease} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			cp := startOpenShift(t, release)
			// The add-ons go on the cluster that the watcher has seen installed.
			if t.Run("watcher", func(t *testing.T) { testWatcher(t, cp) }) {
				c := startOperatedCluster(t, cp)
				t.Run("registry", func(t *testing.T) { testOpenShiftRegistry(t, c) })
				t.Run("add-ons", func(t *testing.T) { testAddons(t, c, release) })
				t.Run("certificate", func(t *testing.T) { testServing(t, c, release) })
				t.Run("upgrade requests", func(t *testing.T) { testUpgradeRequests(t, cp) })
				t.Run("upgrade offers", func(t *testing.T) { testUpgradeOffers(t, cp) })
			}
		})
	}
}

// expectStrictness shows that the server would catch a mistake in what snowiz
// sends, by sending some through the same client.
func expectStrictness(t *testing.T, cp *controlPlane) {
	t.Helper()
	configs := kube.Resource{Group: "imageregistry.operator.openshift.io", Version: "v1", Plural: "configs"}
	for want, spec := range map[string]kube.Object{
		`unknown field "spec.rolloutStratgy"`:        {"rolloutStratgy": "Recreate"},
		`unknown field "spec.storage.pvc.claimName"`: {"storage": kube.Object{"pvc": kube.Object{"claimName": "images"}}},
		"spec.rolloutStrategy: Invalid value":        {"rolloutStrategy": "recreate"},
	} {
		if err := cp.Client.Patch(t.Context(), configs, "", "cluster", kube.Object{"spec": spec}); !kube.IsRejected(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("patching %v gave %v, want %s", spec, err, want)
		}
	}
	misspelt := kube.NewObject("imageregistry.operator.openshift.io/v1", "Config", "", "cluster")
	misspelt["spec"] = kube.Object{"replica": 1}
	if err := cp.Client.Apply(t.Context(), misspelt); err == nil || !strings.Contains(err.Error(), ".spec.replica: field not declared in schema") {
		t.Errorf("applying a misspelt field gave %v", err)
	}
}
