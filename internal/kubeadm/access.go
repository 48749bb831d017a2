package kubeadm

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
)

// NewToken returns a bootstrap token: six public characters, a dot, and sixteen secret ones.
func NewToken() secret.Value {
	text := strings.ToLower(rand.Text())
	return secret.New(text[:6] + "." + text[6:22])
}

// TokenID returns the public half of a bootstrap token.
func TokenID(token secret.Value) string {
	id, _, _ := strings.Cut(token.Reveal(), ".")
	return id
}

// Access is the public part of a kubeconfig.
type Access struct {
	Server string
	CA     *x509.Certificate
}

// ParseAccess reads a kubeconfig that kubeadm wrote.
func ParseAccess(kubeconfig []byte) (Access, error) {
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server string
				CA     string `yaml:"certificate-authority-data"`
			}
		}
	}
	// The decoder's own error may quote a line, and so a key.
	if yaml.Unmarshal(kubeconfig, &config) == nil && len(config.Clusters) > 0 {
		cluster := config.Clusters[0].Cluster
		data, _ := base64.StdEncoding.DecodeString(cluster.CA)
		if ca := parseCertificate(data); ca != nil {
			return Access{cluster.Server, ca}, nil
		}
	}
	return Access{}, errors.New("it is not a kubeconfig with a cluster and its CA")
}

// JoinCommand returns the command that joins a node, with TOKEN for the token.
func (a Access) JoinCommand() string {
	return "kubeadm join " + a.endpoint() + " --token TOKEN --discovery-token-ca-cert-hash " + a.pin()
}

func (a Access) endpoint() string { return strings.TrimPrefix(a.Server, "https://") }
func (a Access) pin() string      { return "sha256:" + Digest(a.CA.RawSubjectPublicKeyInfo) }
