package kubeadm

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/netip"
	"time"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
	"snowiz/internal/tarball"
)

const (
	joinedFile = root + "snowiz-joined"
	joinName   = "join.yaml"
)

// Join is what a further node needs to join a cluster.
type Join struct {
	// Config is rendered with this node's name and address. The user's settings for
	// the kubelet and kubeadm's checks, and their patches, apply to every node.
	Config Config
	Access Access
	Token  secret.Value
	// CertificateKey opens the CAs that ShareCertificates stored. It is unset for a worker.
	CertificateKey secret.Value
	Address        netip.Addr
	KubeletCommand string
}

// NewCertificateKey returns a key for ShareCertificates.
func NewCertificateKey() secret.Value { return secret.New(Digest([]byte(rand.Text() + rand.Text()))) }

// Joined reports whether a join has run to its end on the machine.
func (r Report) Joined() bool { return r.Has(joinedFile) }

func (j Join) document() mapping {
	first := j.Config.documents[0]
	registration, _ := first["nodeRegistration"].(mapping)
	registration = maps.Clone(registration)
	merge(registration, mapping{"kubeletExtraArgs": []any{mapping{"name": "node-ip", "value": j.Address.String()}}})
	document := mapping{
		"apiVersion": kubeadmAPI, "kind": "JoinConfiguration", "nodeRegistration": registration, "patches": first["patches"],
		"discovery": mapping{"bootstrapToken": mapping{"apiServerEndpoint": j.Access.endpoint(), "token": j.Token.Reveal(), "caCertHashes": []any{j.Access.pin()}}},
	}
	if timeouts := first["timeouts"]; timeouts != nil {
		document["timeouts"] = timeouts
	}
	if j.CertificateKey.IsZero() {
		registration["taints"] = []any{}
	} else {
		document["controlPlane"] = mapping{"certificateKey": j.CertificateKey.Reveal(), "localAPIEndpoint": first["localAPIEndpoint"]}
	}
	return document
}

// Join runs `kubeadm join`, unless that has been done. The secrets travel on standard input, and are deleted afterwards.
func (n Node) Join(ctx context.Context, j Join) error {
	files := maps.Clone(j.Config.files)
	delete(files, configName)
	// The cluster's settings for the kubelet name the first node's driver.
	files["patches/kubeletconfiguration-snowiz+merge.yaml"] = fmt.Appendf(nil, "cgroupDriver: %s\n", j.Config.documents[2]["cgroupDriver"])
	files["kubelet-command"] = []byte(j.KubeletCommand)
	var err error
	if files[joinName], err = yaml.Dump(j.document()); err != nil {
		return err
	}
	return n.change(ctx, "join", bytes.NewReader(tarball.Pack(files, time.Time{}, joinName)))
}

// Unjoin removes what an unfinished join has left. It first waits for one that still runs.
func (n Node) Unjoin(ctx context.Context) error { return n.change(ctx, "unjoin", nil) }

// ShareCertificates has a control plane store the cluster's CAs, encrypted, for two hours at most.
func (n Node) ShareCertificates(ctx context.Context, c Config, key secret.Value) error {
	first := maps.Clone(c.documents[0])
	first["certificateKey"] = key.Reveal()
	text, err := yaml.Dump([]mapping{first, c.documents[1]}, yaml.WithAllDocuments())
	if err != nil {
		return err
	}
	return n.change(ctx, "share-certs", bytes.NewReader(text))
}
