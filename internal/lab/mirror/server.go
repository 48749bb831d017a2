// Package mirror simulates the sites that a release comes from: the OpenShift
// mirror, OKD's releases on GitHub, quay.io, Debian's cloud images and dl.k8s.io.
package mirror

import (
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Server is every site at once, told apart by the Host header.
type Server struct {
	store    *world.Store
	settings world.Settings
	downlink tap.Link
	filler   func() (filler, error)
	sums     *world.File[map[string]string] // of large files, which take a while to hash
}

// New returns the sites of a lab.
func New(store *world.Store, settings world.Settings) *Server {
	return &Server{
		store: store, settings: settings, downlink: tap.Link{Rate: settings.DownloadRate},
		filler: sync.OnceValues(func() (filler, error) { return readFiller(settings.Filler) }),
		sums:   world.NewFile[map[string]string](filepath.Join(settings.Dir, "checksums.json")),
	}
}

// Writes implements tap.Service. These sites are read-only.
func (s *Server) Writes(*http.Request) bool { return false }

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return tap.Page(http.StatusMethodNotAllowed)
	}
	if content, hosted := w.Mirror.Hosted["https://"+strings.TrimSuffix(r.Host, ":443")+r.URL.Path]; hosted {
		return s.send(w.Mirror, blob{head: []byte(content)})
	}
	switch host := strings.TrimSuffix(r.Host, ":443"); host {
	case "mirror.openshift.com":
		return s.openShift(w.Mirror, r.URL.Path)
	case "github.com", "release-assets.githubusercontent.com":
		return s.okd(w.Mirror, host, r.URL.Path)
	case "api.github.com":
		return listOKD(w.Mirror, r)
	case "quay.io", "cdn01.quay.io", world.RegistryName:
		return registry(w.Mirror, host, r)
	case "dl.k8s.io":
		return s.kubernetes(w.Mirror, r.URL.Path)
	case "cloud.debian.org":
		if file, found := debian(r.URL.Path); found {
			return s.send(w.Mirror, file)
		}
	}
	return tap.Page(http.StatusNotFound)
}

// Fetch returns a cloud image to the simulated Proxmox, or nil.
func Fetch(source *url.URL) io.Reader {
	if file, found := debian(source.Path); found && source.Host == "cloud.debian.org" {
		return file.open()
	}
	return nil
}

var debianPath = regexp.MustCompile(`^/images/cloud/(bookworm|trixie)/(latest|\d{8}-\d{4})/[^/]+$`)

func debian(urlPath string) (file blob, found bool) {
	m := debianPath.FindStringSubmatch(urlPath)
	if m == nil {
		return blob{}, false
	}
	var sums strings.Builder
	for _, variant := range []string{"generic", "genericcloud"} {
		name := fmt.Sprintf("debian-%d-%s-amd64%s.qcow2",
			map[string]int{"bookworm": 12, "trixie": 13}[m[1]], variant, strings.TrimSuffix("-"+m[2], "-latest"))
		image := padded(world.CloudMagic+name, 512*world.KiB)
		if name == path.Base(urlPath) {
			return image, true
		}
		hash := sha512.New()
		_, _ = io.Copy(hash, image.open())
		fmt.Fprintf(&sums, "%x  %s\n", hash.Sum(nil), name)
	}
	return blob{head: []byte(sums.String())}, path.Base(urlPath) == "SHA512SUMS"
}

// send serves a file over the shaped link, with ranges.
func (s *Server) send(m world.Mirror, file blob) tap.Reply {
	if m.Corrupt && file.repeats > 0 {
		file.head = append([]byte{}, file.head...)
		file.head[4]++ // gzip's time stamp: the archive still unpacks
	}
	return tap.Reply{Status: http.StatusOK, Stream: func(w http.ResponseWriter, r *http.Request) {
		content, sent := file.open(), int64(0)
		shaped := s.downlink.Reader(r.Context(), content)
		read := tap.ReaderFunc(func(p []byte) (int, error) {
			if m.CutAfter > 0 && file.repeats > 0 {
				if sent >= m.CutAfter {
					return 0, io.ErrUnexpectedEOF // a short body ends the connection
				}
				p = p[:min(int64(len(p)), m.CutAfter-sent)]
			}
			n, err := shaped.Read(p)
			sent += int64(n)
			return n, err
		})
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Date(2026, 8, 21, 0, 0, 0, 0, time.UTC), struct {
			io.Reader
			io.Seeker
		}{read, content})
	}}
}
