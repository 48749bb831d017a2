package registry

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"snowiz/internal/pki"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
)

// An object is applied again when its digest changes, and the Deployment's pod may then
// restart. These are the first release's digests, so change one only on purpose.
func TestTheObjectsAreThoseOfTheFirstRelease(t *testing.T) {
	disk := localVolume{diskVolumeYAML, "/dev/disk/by-id/wwn-0x595feb5a87197a9e"}
	folder := localVolume{folderVolumeYAML, imageFolder}
	for want, manifest := range map[string]addon.Manifest{
		"e87f4e7a2d646005": serviceManifest(),
		"82523082db3c48aa": deploymentManifest("test.invalid/registry:3", ca.Issued{Leaf: &pki.Leaf{}}, login{htpasswd: []byte("registry:hash")}),
		"d26ac56e338d8305": claimManifest(appName, "", "10Gi"),
		"575d5f1fc43c657a": folder.manifest(appName, "10Gi", "sno.lab.example"),
		"62634167ea7d7055": disk.manifest(operatorNamespace, "100Gi", "sno.lab.example"),
	} {
		object, err := manifest.Object()
		data, _ := json.Marshal(object)
		if got := fmt.Sprintf("%.8x", sha256.Sum256(data)); got != want || err != nil {
			t.Errorf("the digest of %s is %s (%v), want %s", data, got, err, want)
		}
	}
}

func TestAClaimOnAClassNamesNoVolume(t *testing.T) {
	claim, err := claimManifest(appName, "no", "10Gi").Object()
	const want = `{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"10Gi"}},"storageClassName":"no","volumeMode":"Filesystem"}`
	if got, _ := json.Marshal(claim["spec"]); string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
