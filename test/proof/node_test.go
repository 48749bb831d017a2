package proof

import (
	"archive/tar"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/world"
)

const nodeAddress = "192.0.2.50"

// access is one way into a cluster, read without any of snowiz's code.
type access struct {
	server        string
	ca, cert, key []byte
}

// parseKubeconfig returns each context that has a client certificate.
func (s *subject) parseKubeconfig(data []byte) []access {
	s.T.Helper()
	type entry struct {
		Name          string
		Cluster, User map[string]string
		Context       struct{ Cluster, User string }
	}
	var config struct{ Clusters, Users, Contexts []entry }
	s.Check(yaml.Unmarshal(data, &config))
	named := func(entries []entry, name string) entry {
		return entries[slices.IndexFunc(entries, func(e entry) bool { return e.Name == name })]
	}
	decode := func(text string) []byte {
		data, err := base64.StdEncoding.DecodeString(text)
		s.Check(err)
		return data
	}
	var all []access
	for _, c := range config.Contexts {
		place, user := named(config.Clusters, c.Context.Cluster).Cluster, named(config.Users, c.Context.User).User
		if key := user["client-key-data"]; key != "" {
			all = append(all, access{place["server"], decode(place["certificate-authority-data"]), decode(user["client-certificate-data"]), decode(key)})
		}
	}
	return all
}

// accepts reports whether the node and a kubeconfig trust each other.
func (s *subject) accepts(kubeconfig []byte) bool {
	s.T.Helper()
	return slices.ContainsFunc(s.parseKubeconfig(kubeconfig), func(a access) bool {
		pair, err := tls.X509KeyPair(a.cert, a.key)
		s.Check(err)
		status, _ := s.get(a.server+"/api/v1/nodes", "6443", a.ca, pair)
		return status == http.StatusOK
	})
}

// get sends a request to a port of the node, whatever DNS says, and returns its status.
func (s *subject) get(url, port string, ca []byte, identity ...tls.Certificate) (int, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: identity}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return s.Dial(ctx, network, net.JoinHostPort(nodeAddress, port))
		},
	}}
	response, err := client.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// booted returns the ID of the image that the first node runs, or "".
func (s *subject) booted() string { return s.systems()[nodeAddress] }

// systems returns the ID of the image that each node runs, by its address.
func (s *subject) systems() map[string]string {
	systems := map[string]string{}
	for _, vm := range s.Now().VMs {
		if !vm.Running || vm.Guest == nil {
			continue
		}
		if vm.Guest.Image != nil {
			systems[vm.Guest.Address.String()] = vm.Guest.Image.ID
		} else if disk := vm.Disk(vm.Guest.Disk); disk != nil && disk.Debian != nil {
			systems[vm.Guest.Address.String()] = disk.Debian.ID
		}
	}
	return systems
}

// machines returns the VMs that snowiz made or gave a disk.
func (s *subject) machines() []*world.VM {
	return slices.DeleteFunc(slices.Clone(s.Now().VMs), func(vm *world.VM) bool { return vm.Foreign && len(ownDisks(vm)) == 0 })
}

func ownDisks(vm *world.VM) []*world.Disk {
	return slices.DeleteFunc(slices.Clone(vm.Disks), func(d *world.Disk) bool { return d.Foreign })
}

// untar returns the files of an archive by name.
func (s *subject) untar(stream io.Reader) map[string][]byte {
	s.T.Helper()
	files := map[string][]byte{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		s.Check(err)
		files[header.Name], err = io.ReadAll(archive)
		s.Check(err)
	}
}
