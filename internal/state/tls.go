package state

import (
	"crypto/sha256"
	"fmt"
	"path"
	"time"
)

// TLS holds the facts of the certificate that the router and the API serve. Certificates are named by their SHA-256.
type TLS struct {
	// Begun is saved before the first change, and cleared once the cluster serves its own certificates again.
	Begun bool `json:"begun,omitempty"`
	// Served is the certificate that both were last seen to serve, with its times and the roots that it leads to.
	Served  string    `json:"served,omitempty"`
	Issuer  string    `json:"issuer,omitempty"`
	Due     time.Time `json:"due,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Roots   []string  `json:"roots,omitempty"`
	// InKubeconfig and InCluster are the roots that snowiz has added to those lists of trusted CAs.
	InKubeconfig []string `json:"inKubeconfig,omitempty"`
	InCluster    []string `json:"inCluster,omitempty"`
}

// ACMEDir holds the account keys and the certificates from ACME servers. It outlives a
// rebuild and a destroy, since a server issues only a few certificates for the same names.
const ACMEDir = "acme"

// ACMEAccount returns the name of the file with the account key for a directory.
func ACMEAccount(directory string) string { return ACMECertificate(directory, "account") }

// ACMECertificate returns the name of the file with a cluster's chain and key from a directory.
func ACMECertificate(directory, domain string) string {
	return path.Join(ACMEDir, fmt.Sprintf("%.4x", sha256.Sum256([]byte(directory))), domain+".pem")
}
