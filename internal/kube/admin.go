package kube

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// The user is told to point KUBECONFIG at the cluster's own file, so `oc login`,
// `oc project` and `kubectl config` add entries to it and change its current
// context. Everything here looks past those edits, to the entries that the
// installer or kubeadm wrote.

// admin names the administrator's entries in a kubeconfig. The context is empty
// if the user has deleted it.
type admin struct{ user, cluster, context string }

// findAdmin finds the user with the administrator's client certificate, and the
// cluster with the CA that goes with it.
func findAdmin(config *api.Config) (found admin, ok bool) {
	// The names that openshift-install and kubeadm give come before any other.
	users := slices.Concat([]string{"admin", "kubernetes-admin"}, slices.Sorted(maps.Keys(config.AuthInfos)))
	i := slices.IndexFunc(users, func(name string) bool { return hasKeyPair(config.AuthInfos[name]) })
	if i < 0 {
		return admin{}, false
	}
	found.user = users[i]
	hasCA := func(name string) bool {
		return config.Clusters[name] != nil && len(config.Clusters[name].CertificateAuthorityData) > 0
	}
	for _, name := range slices.Concat([]string{found.user}, slices.Sorted(maps.Keys(config.Contexts))) {
		if c := config.Contexts[name]; c != nil && c.AuthInfo == found.user && hasCA(c.Cluster) {
			found.cluster, found.context = c.Cluster, name
			return found, true
		}
	}
	clusters := slices.Sorted(maps.Keys(config.Clusters))
	if i = slices.IndexFunc(clusters, hasCA); i < 0 {
		return admin{}, false
	}
	found.cluster = clusters[i]
	return found, true
}

func hasKeyPair(user *api.AuthInfo) bool {
	if user == nil {
		return false
	}
	_, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
	return err == nil
}

func loadAdmin(kubeconfig []byte) (*api.Config, admin, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, admin{}, errors.New("the kubeconfig is damaged") // the parser's own error may quote a key
	}
	found, ok := findAdmin(config)
	if !ok {
		return nil, admin{}, errors.New("the kubeconfig has lost the administrator's client certificate, or the cluster's CA")
	}
	return config, found, nil
}

// AdminConfig returns a kubeconfig with nothing but the cluster and the
// administrator's certificate, whatever the given one's current context is.
func AdminConfig(kubeconfig []byte) ([]byte, error) {
	config, found, err := loadAdmin(kubeconfig)
	if err != nil {
		return nil, err
	}
	user, cluster, context := config.AuthInfos[found.user], config.Clusters[found.cluster], cmp.Or(found.context, found.user)
	only, err := clientcmd.Write(api.Config{
		AuthInfos:      map[string]*api.AuthInfo{found.user: {ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData}},
		Clusters:       map[string]*api.Cluster{found.cluster: {Server: cluster.Server, CertificateAuthorityData: cluster.CertificateAuthorityData}},
		Contexts:       map[string]*api.Context{context: {Cluster: found.cluster, AuthInfo: found.user}},
		CurrentContext: context,
	})
	if whole, _ := clientcmd.Write(*config); bytes.Equal(whole, only) {
		return kubeconfig, err // there is nothing else in it, so keep its own layout
	}
	return only, err
}

// AdminContext returns the name of the context that uses the administrator's
// certificate, or "" if there is none.
func AdminContext(kubeconfig []byte) string {
	_, found, _ := loadAdmin(kubeconfig)
	return found.context
}

// Identity returns a SHA-256 of the administrator's certificate and key. Logging
// in, changing the context and trusting a further CA all leave it as it is.
func Identity(kubeconfig []byte) (digest string, ok bool) {
	config, found, err := loadAdmin(kubeconfig)
	if err != nil {
		return "", false
	}
	user := config.AuthInfos[found.user]
	return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(user.ClientCertificateData, user.ClientKeyData))), true
}

// CanLogIn reports whether a kubeconfig holds the administrator's whole
// certificate and key. A token does not count, since it expires.
func CanLogIn(kubeconfig []byte) bool {
	_, _, err := loadAdmin(kubeconfig)
	return err == nil
}
