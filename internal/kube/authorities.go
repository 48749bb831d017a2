package kube

import (
	"bytes"
	"errors"

	"k8s.io/client-go/tools/clientcmd"
)

// Authorities returns the CAs, in PEM, that the administrator's cluster entry trusts.
func Authorities(kubeconfig []byte) ([]byte, error) {
	config, found, err := loadAdmin(kubeconfig)
	if err != nil {
		return nil, err
	}
	return config.Clusters[found.cluster].CertificateAuthorityData, nil
}

// EditAuthorities changes the CAs of the administrator's cluster entry, and of the entries that
// `oc login` has made for the same server. If nothing changes, the kubeconfig keeps its bytes.
func EditAuthorities(kubeconfig []byte, edit func(pem []byte) []byte) ([]byte, error) {
	config, found, err := loadAdmin(kubeconfig)
	if err != nil {
		return nil, err
	}
	changed := false
	for _, cluster := range config.Clusters {
		// An entry without a CA trusts the system's, which it would lose by getting one.
		if old := cluster.CertificateAuthorityData; len(old) > 0 && cluster.Server == config.Clusters[found.cluster].Server {
			cluster.CertificateAuthorityData = edit(old)
			changed = changed || !bytes.Equal(old, cluster.CertificateAuthorityData)
		}
	}
	switch {
	case !changed:
		return kubeconfig, nil
	case len(config.Clusters[found.cluster].CertificateAuthorityData) == 0:
		return nil, errors.New("the kubeconfig would be left without a CA")
	}
	return clientcmd.Write(*config)
}
