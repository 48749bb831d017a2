package state

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Digests holds, by file name, the SHA-256 of what snowiz last wrote there. A
// file has two while it is being replaced, so that a crash leaves it matching one.
type Digests map[string][]string

// HasDigest reports whether snowiz records a digest for a file of this name. That
// is every credential, and the answers. It is not known_hosts, which ssh writes.
func HasDigest(name string) bool {
	for _, pattern := range []string{
		AnswersFile, SecretsDir + "/*", RegistryPassword, CAFile, SignerFile, LeafFile("*", "*"), ACMEDir + "/*/*.pem", SnapshotFile("*"),
		BuildFile("*", Kubeconfig), BuildFile("*", Password), BuildFile("*", BootstrapToken),
		BuildFile("*", SSHKey), BuildFile("*", SSHPublicKey), BuildFile("*", ".*.json"), BuildFile("*", UserPassword("*")),
	} {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}

// Match reports whether a file has a digest, and this content fits it.
func (d Digests) Match(name string, data []byte) bool {
	return slices.ContainsFunc(sums(name, data), func(sum string) bool { return slices.Contains(d[name], sum) })
}

// Differ reports whether a file has a digest, and this content does not fit it.
func (d Digests) Differ(name string, data []byte) bool { return d[name] != nil && !d.Match(name, data) }

// Record stores the digest of a file's content, in place of any earlier one.
func (d *Digests) Record(name string, data []byte) {
	if *d == nil {
		*d = Digests{}
	}
	(*d)[name] = sums(name, data)[:1]
}

// drop forgets a file, or all the files of a folder.
func (d Digests) drop(name string) {
	maps.DeleteFunc(d, func(file string, _ []string) bool { return strings.HasPrefix(file+"/", name+"/") })
}

// sums returns the digest of a file. For a kubeconfig it returns one for each client
// certificate with its key, since `oc login` and `oc project` rewrite the rest.
func sums(name string, data []byte) []string {
	sum := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	var config struct {
		Users []struct {
			User struct {
				Certificate string `yaml:"client-certificate-data"`
				Key         string `yaml:"client-key-data"`
			}
		}
	}
	var logins []string
	if strings.HasSuffix(name, Kubeconfig) && yaml.Unmarshal(data, &config) == nil {
		for _, u := range config.Users {
			if u.User.Key != "" {
				logins = append(logins, sum([]byte(u.User.Certificate+"\n"+u.User.Key)))
			}
		}
	}
	if logins == nil {
		return []string{sum(data)}
	}
	return logins
}
