package mirror

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// ProgramHeader is the first line of each simulated program's file. The next names the program and its release.
const ProgramHeader = "snowiz demo stand-in; only the demo can run it\n"

var (
	openShiftPath = regexp.MustCompile(`^/pub/openshift-v(\d)/(?:x86_64/|amd64/)?clients/ocp/([^/]+)/([^/]+)$`)
	okdPath       = regexp.MustCompile(`^/okd-project/okd/releases/download/([^/]+)/([^/]+)$`)
	channel       = regexp.MustCompile(`^(stable|fast|latest|candidate)(?:-(\d+\.\d+))?$`)
)

// releases returns every OpenShift release, the newest first.
func releases(m world.Mirror) []string {
	numbers := func(stream string) (n [2]int) {
		_, _ = fmt.Sscanf(stream, "%d.%d", &n[0], &n[1])
		return n
	}
	streams := slices.SortedFunc(maps.Keys(m.Streams), func(a, b string) int {
		return cmp.Or(numbers(b)[0]-numbers(a)[0], numbers(b)[1]-numbers(a)[1])
	})
	var all []string
	for _, stream := range streams {
		for patch := m.Streams[stream]; patch >= 0; patch-- {
			all = append(all, stream+"."+strconv.Itoa(patch))
		}
	}
	return all
}

func (s *Server) openShift(m world.Mirror, path string) tap.Reply {
	parts := openShiftPath.FindStringSubmatch(path)
	if parts == nil {
		return tap.Page(http.StatusNotFound)
	}
	major, dir, name := parts[1], parts[2], parts[3]
	for _, release := range releases(m) {
		own := strings.HasPrefix(release, major+".")
		switch c := channel.FindStringSubmatch(dir); {
		case dir == "latest", // the newest of all, even under an older major version
			own && release == dir,
			own && c != nil && (c[2] == "" || strings.HasPrefix(release, c[2]+".")):
			return s.releaseFile(m, release, name)
		}
	}
	return tap.Page(http.StatusNotFound)
}

func (s *Server) okd(m world.Mirror, host, path string) tap.Reply {
	parts := okdPath.FindStringSubmatch(path)
	if parts == nil || !slices.Contains(m.OKD, parts[1]) {
		return tap.Text(http.StatusNotFound, "text/plain", "Not Found")
	}
	if host == "github.com" {
		return tap.Redirect("https://release-assets.githubusercontent.com" + path + "?sig=demo")
	}
	return s.releaseFile(m, parts[1], parts[2])
}

func listOKD(m world.Mirror, r *http.Request) tap.Reply {
	type release struct {
		Tag        string `json:"tag_name"`
		Name       string `json:"name"`
		Draft      bool   `json:"draft"`
		Prerelease bool   `json:"prerelease"`
	}
	if r.URL.Path != "/repos/okd-project/okd/releases" {
		return tap.JSON(http.StatusNotFound, map[string]string{"message": "Not Found"})
	}
	size, _ := strconv.ParseUint(r.URL.Query().Get("per_page"), 10, 16)
	page, _ := strconv.ParseUint(r.URL.Query().Get("page"), 10, 16)
	size, page = min(cmp.Or(size, 30), 100), max(page, 1)
	list := []release{}
	for i, tag := range m.OKD {
		if uint64(i)/size == page-1 {
			list = append(list, release{Tag: tag, Name: tag, Prerelease: strings.Contains(tag, ".ec.")})
		}
	}
	reply := tap.JSON(http.StatusOK, list)
	if page*size < uint64(len(m.OKD)) {
		return reply.With("Link", fmt.Sprintf(`<https://api.github.com%s?per_page=%d&page=%d>; rel="next"`, r.URL.Path, size, page+1))
	}
	return reply
}

func (s *Server) releaseFile(m world.Mirror, release, name string) tap.Reply {
	fill, err := s.filler()
	if err != nil {
		return tap.Broken(err)
	}
	files := s.archives(m, fill, release)
	switch name {
	case "release.txt":
		_, digest, _ := strings.Cut(ReleaseImage(release), "@")
		return tap.Text(http.StatusOK, "text/plain", fmt.Sprintf(releaseText, release, digest, ReleaseImage(release)))
	case "sha256sum.txt":
		var list strings.Builder
		for _, name := range slices.Sorted(maps.Keys(files)) {
			sum, err := s.checksum(name, files[name])
			if err != nil {
				return tap.Broken(err)
			}
			fmt.Fprintf(&list, "%s  %s\n", sum, name)
		}
		return tap.Text(http.StatusOK, "text/plain", list.String())
	}
	if file, found := files[name]; found {
		return s.send(m, file)
	}
	return tap.Page(http.StatusNotFound)
}

// archives returns a release's downloads by name. Only this workstation's are
// full size, since the list of checksums has to hash them all.
func (s *Server) archives(m world.Mirror, fill filler, release string) map[string]blob {
	own := strings.TrimSuffix(strings.Replace(runtime.GOOS, "darwin", "mac", 1)+"-"+runtime.GOARCH, "-amd64")
	files := map[string]blob{}
	for _, platform := range []string{"linux", "linux-arm64", "mac", "mac-arm64", "linux-amd64-rhel8", "linux-arm64-rhel8"} {
		var installerSize, clientSize int64
		if platform == own {
			installerSize, clientSize = cmp.Or(s.settings.InstallerSize, m.InstallerSize), cmp.Or(s.settings.ClientSize, m.ClientSize)
		}
		program := func(name string) entry {
			return entry{name: name, content: fmt.Sprintf("%s%s %s %s\n", ProgramHeader, name, release, platform)}
		}
		readme := entry{name: "README.md", content: "Simulated by the snowiz demo.\n"}
		suffix := "-" + platform + "-" + release + ".tar.gz"
		files["openshift-client"+suffix] = archive(clientSize, fill, program("oc"), entry{name: "kubectl", link: "oc"}, readme)
		if !strings.Contains(platform, "rhel") {
			files["openshift-install"+suffix] = archive(installerSize, fill, program("openshift-install"), readme)
		}
	}
	return files
}

func (s *Server) checksum(name string, file blob) (string, error) {
	key := fmt.Sprint(name, " ", file.size())
	known, err := s.sums.Read()
	if err != nil {
		return "", err
	}
	if sum, found := (*known)[key]; found {
		return sum, nil
	}
	hash := sha256.New()
	_, _ = io.Copy(hash, file.open())
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	if file.size() < 16*world.MiB {
		return sum, nil
	}
	return sum, s.sums.Update(func(sums *map[string]string) error { (*sums)[key] = sum; return nil })
}

const releaseText = `Client tools for OpenShift
--------------------------

These archives are simulated by the snowiz demo.

---

Name:           %s
Digest:         %s
Created:        2026-08-21T00:00:00Z
OS/Arch:        linux/amd64
Manifests:      860
Metadata files: 2

Pull From: %s

Release Metadata:
  Version:  %[1]s
`
