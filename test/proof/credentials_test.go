package proof

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"

	labcluster "snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// credential is a secret as snowiz first saved it.
type credential struct {
	build, file string
	secret      []byte // any good copy of the file holds this
	// A cluster is this build's if it trusts the certificate or admits the SSH key.
	certificate *x509.Certificate
	sshKey      string
}

// learnMadeCredentials adds the credentials that the last command made. A file is learnt once, before anyone has damaged it,
// but for the kubeconfig that kubeadm renews in an upgrade.
func (a *audit) learnMadeCredentials() {
	for _, dir := range a.glob(a.clusterDir(), state.BuildsDir, "*") {
		build := filepath.Base(dir)
		files := []string{state.SignerFile, state.RegistryPassword}
		for _, name := range []string{state.Kubeconfig, state.Password, state.BootstrapToken, state.SSHKey, state.UserPassword("anna"), state.UserPassword("bea")} {
			files = append(files, state.BuildFile(build, name))
		}
		for _, file := range files {
			found := a.glob(a.clusterDir(), file)
			renewable := a.kubernetes && strings.HasSuffix(file, state.Kubeconfig)
			if len(found) == 0 || a.isDamaged(found[0]) || slices.ContainsFunc(a.credentials, func(c credential) bool {
				return c.build == build && c.file == file && (!renewable || bytes.Contains(a.read(found[0]), c.secret))
			}) {
				continue
			}
			c := credential{build: build, file: file, secret: bytes.TrimSpace(a.read(found[0]))}
			switch {
			case strings.HasSuffix(file, state.Kubeconfig):
				admin := a.parseKubeconfig(c.secret)[0]
				block, _ := pem.Decode(admin.cert)
				certificate, err := x509.ParseCertificate(block.Bytes)
				a.Check(err)
				c.secret, c.certificate = []byte(base64.StdEncoding.EncodeToString(admin.key)), certificate
			case strings.HasSuffix(file, state.SSHKey):
				c.sshKey = a.publicKey(c.secret)
			}
			a.credentials = append(a.credentials, c)
		}
	}
}

// system returns what is installed on a VM's attached disks, or is being installed, whether the VM is on or off.
func system(vm *world.VM) *world.Image {
	if vm.Guest != nil && vm.Guest.Image != nil {
		return vm.Guest.Image
	}
	for key, drive := range vm.Config {
		switch disk := vm.Disk(world.ParseProperties(drive)[""]); {
		case disk == nil || !world.IsDrive(key):
		case disk.System != nil:
			return disk.System.Image
		case disk.Debian != nil:
			return disk.Debian
		}
	}
	return nil
}

// buildOn returns the build whose cluster a VM holds, or "".
func (a *audit) buildOn(vm *world.VM) string {
	image := system(vm)
	if image == nil {
		return ""
	}
	admitted, _ := url.PathUnescape(vm.Config["sshkeys"])
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(image.ClientCA))
	for _, c := range a.credentials {
		if c.sshKey != "" && strings.Contains(admitted, c.sshKey) {
			return c.build
		}
		if c.certificate != nil {
			if _, err := c.certificate.Verify(x509.VerifyOptions{Roots: trusted, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}); err == nil {
				return c.build
			}
		}
	}
	return ""
}

// isIn reports whether the files, or an archive among them that can be read to its end, have a good copy.
func (c credential) isIn(files map[string][]byte, identity *age.X25519Identity) bool {
	for name, data := range files {
		if path.Base(name) == path.Base(c.file) && bytes.Contains(data, c.secret) {
			return true
		}
		if strings.Contains(name, ".tar") && c.isIn(unpack(name, data, identity), identity) {
			return true
		}
	}
	return false
}

// unpack returns the files of a backup's archive, or nil if it is damaged.
func unpack(name string, data []byte, identity *age.X25519Identity) map[string][]byte {
	var stream io.Reader = bytes.NewReader(data)
	if strings.HasSuffix(name, ".age") {
		var err error
		if stream, err = age.Decrypt(stream, identity); err != nil {
			return nil
		}
	}
	whole, err := io.ReadAll(stream)
	if err != nil || !bytes.HasSuffix(whole, make([]byte, 1024)) {
		return nil
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(bytes.NewReader(whole)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err != nil {
			return nil
		}
		if files[header.Name], err = io.ReadAll(archive); err != nil {
			return nil
		}
	}
}

// isRetired reports whether a credential is a user's password that the VM's cluster does not take.
func (a *audit) isRetired(c credential, vm *world.VM) bool {
	if !state.IsUserPassword(c.file) {
		return false
	}
	objects, err := labcluster.File(a.Dir(), system(vm)).Read()
	a.Check(err)
	return !objects.Accepts(strings.TrimSuffix(path.Base(c.file), ".password"), string(c.secret))
}
