package lab_test

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

const clients = "https://mirror.openshift.com/pub/openshift-v4/x86_64/clients/ocp/"

func archiveName(tool, release string) string {
	platform := strings.TrimSuffix(strings.Replace(runtime.GOOS, "darwin", "mac", 1)+"-"+runtime.GOARCH, "-amd64")
	return "openshift-" + tool + "-" + platform + "-" + release + ".tar.gz"
}

func releaseURL(release string) string {
	if world.Version(release).IsOKD() {
		return "https://github.com/okd-project/okd/releases/download/" + release + "/"
	}
	return clients + release + "/"
}

// unpack reads a whole tar.gz.
func unpack(archive string) map[string][]byte {
	files, entries := map[string][]byte{}, tar.NewReader(must(gzip.NewReader(strings.NewReader(archive))))
	for header, err := entries.Next(); err != io.EOF; header, err = entries.Next() {
		files[must(header, err).Name] = must(io.ReadAll(entries))
	}
	return files
}

func TestMirror(t *testing.T) {
	b := open(t, lab.Options{})
	b.expect(b.do("GET", clients+"stable-4.20/release.txt", ""), "Name:           4.20.33\n")
	b.expect(b.do("GET", clients+"latest/release.txt", ""), "5.0.1")
	b.expect(b.do("GET", clients+"5.0.1/release.txt", ""), "404 ")
	b.expect(b.do("GET", clients+"4.20.34/release.txt", ""), "404 ")
	b.expect(b.do("GET", "https://api.github.com/repos/okd-project/okd/releases", ""), `"tag_name":"4.22.0-okd-scos.9"`)

	for _, release := range []string{"4.20.33", "4.22.0-okd-scos.9"} {
		name, url := archiveName("install", release), releaseURL(release)
		whole := b.do("GET", url+name, "").body
		b.expect(b.do("GET", url+"sha256sum.txt", ""), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(whole)), name))
		if rest := b.do("GET", url+name, "", "Range", "bytes=100000-"); rest.body != whole[100000:] || len(unpack(whole)["openshift-install"]) < 200000 {
			t.Errorf("%s: range or content is wrong: %s", release, rest.status)
		}
	}
	b.update(func(w *world.World) { w.Mirror.CutAfter = 5000 })
	if a, err := b.try("GET", releaseURL("4.20.33")+archiveName("install", "4.20.33"), ""); err == nil || len(a.body) != 5000 {
		t.Errorf("a cut download gave %d bytes and %v", len(a.body), err)
	}
}

func TestOnlyThePullSecretReadsComponents(t *testing.T) {
	const repo = "https://quay.io/v2/openshift-release-dev/"
	b := open(t, lab.Options{})
	digests := regexp.MustCompile(`sha256:\w+`)
	bearer := func(login ...string) []string {
		return []string{"Authorization", "Bearer " + b.do("GET", "https://quay.io/v2/auth", "", login...).get("token")}
	}
	manifest := repo + "ocp-release/manifests/" + digests.FindString(b.do("GET", clients+"4.20.33/release.txt", "").body)
	b.expect(b.do("GET", manifest, "").header, `Bearer realm="https://quay.io/v2/auth"`)
	blobs := digests.FindAllString(b.do("GET", manifest, "", bearer()...).body, -1)
	layer := unpack(b.do("GET", repo+"ocp-release/blobs/"+blobs[len(blobs)-1], "", bearer()...).body)
	component := repo + "ocp-v4.0-art-dev/manifests/" + string(digests.Find(layer["release-manifests/image-references"]))

	b.expect(b.do("GET", component, "", bearer()...), "401 ")
	b.expect(b.do("GET", component, "", bearer("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("a:b")))...), "401 ")
	auth := response{body: b.secret("pull-secret.json")}.get("auths", "quay.io", "auth")
	b.expect(b.do("GET", component, "", bearer("Authorization", "Basic "+auth)...), "200 ")
}
