package mirror

import (
	"net/http"
	"regexp"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

var (
	stablePath  = regexp.MustCompile(`^/release/stable-(1\.3[1-7])\.txt$`)
	programPath = regexp.MustCompile(`^/release/(v1\.3[1-7]\.[0-3])/bin/linux/amd64/(kubeadm|kubelet|kubectl)(\.sha256)?$`)
)

// kubernetes is dl.k8s.io, on which each stream has four releases.
func (s *Server) kubernetes(m world.Mirror, urlPath string) tap.Reply {
	if stream := stablePath.FindStringSubmatch(urlPath); stream != nil {
		return tap.Text(http.StatusOK, "text/plain", "v"+stream[1]+".3")
	}
	file := programPath.FindStringSubmatch(urlPath)
	if file == nil {
		return tap.Page(http.StatusNotFound)
	}
	head := ProgramHeader + file[2] + " " + file[1] + "\n"
	if file[3] != "" {
		return tap.Text(http.StatusOK, "text/plain", world.Hash(head+string(noise())))
	}
	return s.send(m, blob{head: []byte(head), block: noise(), repeats: 1})
}
