// Package debian stands in for a VM that booted Debian's cloud image. It runs no
// shell: it knows snowiz's scripts by name, and simulates what each would leave behind.
package debian

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Call is one command over SSH. The script's name is the request's path.
type Call struct {
	User, PublicKey string
	Args            []string
	Stdin           []byte
}

// Result is how a Call ended.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// SSHFailed is ssh's own exit status.
const SSHFailed = 255

// Server is the SSH server of whichever guest has an address.
type Server struct {
	Store    *world.Store
	Settings world.Settings
	Key      certs.Pair // the key that all API servers share
	Address  netip.Addr
}

// disk is what scripts have left on a guest. It is kept out of the world, since it holds keys.
type disk struct {
	Owner      string
	Kernel     bool
	Programs   map[string]string
	Containerd bool
	Kubelet    bool
	Finalized  bool
	UserConfig bool
	Files      map[string]string
	Registries map[string]string
	Shared     netip.Addr // the address that keepalived holds
	Routes     []string
	FileSystem int64 // its size, once it has been grown by hand
}

func diskFile(dir string, image *world.Image) *world.File[disk] {
	return world.NewFile[disk](filepath.Join(dir, "debian-"+image.ID+".json"))
}

// guest is a machine in the middle of a Call.
type guest struct {
	*disk
	node.Status
	server *Server
	image  *world.Image
	call   Call
	out    strings.Builder
}

// SystemImage returns the identity of the Debian that a guest runs, or nil.
func SystemImage(s node.Status) *world.Image {
	if !s.Up || s.VM.Disk(s.Guest.Disk) == nil {
		return nil
	}
	return s.VM.Disk(s.Guest.Disk).Debian
}

// HostKey returns a guest's host key. As with cloud-init, a new name or new
// settings make a new one.
func HostKey(s node.Status) string {
	c := s.VM.Config
	return world.Hash(fmt.Sprint(SystemImage(s).ID, c["name"], c["ciuser"], c["sshkeys"], c["ipconfig0"], c["nameserver"], c["searchdomain"]))
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool {
	return !slices.Contains([]string{"/inspect", "/first-boot", "/admin-config", "/read-registry-trust"}, r.URL.Path)
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.Store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	g := &guest{server: s}
	g.Status, _ = node.At(w, s.Settings.Fault, s.Address)
	if g.image = SystemImage(g.Status); g.image == nil || json.NewDecoder(r.Body).Decode(&g.call) != nil {
		return tap.Drop()
	}
	if !g.authorized() {
		return failed(Result{Exit: SSHFailed, Stderr: g.call.User + "@" + s.Address.String() + ": Permission denied (publickey).\n"})
	}
	if s.Writes(r) {
		const share = 40 // about half the install's length, over all the scripts
		tap.Sleep(r.Context(), s.Settings.InstallTime/share)
	}
	err = diskFile(s.Settings.Dir, g.image).Update(func(d *disk) error {
		if g.disk = d; d.Files == nil {
			d.Files, d.Programs = map[string]string{}, map[string]string{}
		}
		return g.runScript(strings.TrimPrefix(r.URL.Path, "/"))
	})
	if err != nil {
		return failed(Result{Exit: 1, Stdout: g.out.String(), Stderr: err.Error() + "\n"})
	}
	return tap.JSON(http.StatusOK, Result{Stdout: g.out.String()})
}

func failed(result Result) tap.Reply {
	reply := tap.JSON(http.StatusOK, result)
	reply.NoChange = true
	return reply
}

// authorized reports whether cloud-init gave the caller's account the caller's key.
func (g *guest) authorized() bool {
	keys, err := url.PathUnescape(g.VM.Config["sshkeys"])
	return err == nil && g.call.User == g.VM.Config["ciuser"] &&
		slices.ContainsFunc(strings.Split(keys, "\n"), func(line string) bool { return strings.HasPrefix(line+" ", g.call.PublicKey+" ") })
}

func (g *guest) printLine(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

// arg returns "$n", which is empty if there is none.
func (g *guest) arg(n int) string {
	if n > len(g.call.Args) {
		return ""
	}
	return g.call.Args[n-1]
}

var errNotOwned = errors.New("this machine does not carry the marker of this build in " + pki + "snowiz-owner")
