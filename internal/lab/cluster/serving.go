package cluster

import (
	"crypto/x509"
	"encoding/base64"
	"slices"

	"snowiz/internal/lab/certs"
)

const (
	ingressControllers = "ingresscontrollers.operator.openshift.io"
	apiServers         = "apiservers.config.openshift.io"
	pools              = "machineconfigpools.machineconfiguration.openshift.io"
)

// Serving is what the router and the API have loaded. A zero pair is the cluster's own certificate.
type Serving struct {
	Router  certs.Pair `json:"router,omitzero"`
	API     certs.Pair `json:"api,omitzero"`
	APIName string     `json:"apiName,omitempty"` // the one TLS name for which API is served
	Trusted string     `json:"trusted,omitempty"` // the further CAs that have reached the nodes
	// Distrusted means that the console and the OAuth server cannot verify the router.
	Distrusted bool `json:"distrusted,omitempty"`
}

func (c *controlPlane) pairIn(namespace, name string) certs.Pair {
	decode := func(key string) string {
		data, _ := base64.StdEncoding.DecodeString(Text(c.Get(Ref{"secrets", namespace, name}), "data", key))
		return string(data)
	}
	return certs.Pair{Cert: decode("tls.crt"), Key: decode("tls.key")}
}

// takesEffect reports, once, that a change has had its time.
func (c *controlPlane) takesEffect(settings Ref, fraction float64) bool {
	if !c.after(c.Get(settings), "loaded", fraction) {
		return false
	}
	delete(c.Began, stageKey(c.Get(settings), "loaded"))
	return true
}

// servingCertificates stands for the operators of the router, of the API server and of the machines' settings.
func servingCertificates(c *controlPlane) error {
	router, api := Ref{ingressControllers, "openshift-ingress-operator", "default"}, Ref{Resource: apiServers, Name: "cluster"}
	proxy := Ref{Resource: "proxies.config.openshift.io", Name: "cluster"}
	for _, settings := range []Ref{router, api, proxy} {
		c.Ensure(settings, Object{"spec": Object{}})
	}
	if trusted := c.trustedCAs(); trusted != c.Serving.Trusted && c.takesEffect(proxy, 0.04) {
		c.Serving.Trusted = trusted
	}

	if pair := c.pairIn("openshift-ingress", Text(c.Get(router), "spec", "defaultCertificate", "name")); pair != c.Serving.Router && c.takesEffect(router, 0.02) {
		c.Serving.Router, c.Serving.Distrusted = pair, false
		if pair.Cert == "" {
			pair.Cert = c.image().IngressCA
		}
		c.Patch(Ref{"configmaps", "openshift-config-managed", "default-ingress-cert"}, Object{"data": Object{"ca-bundle.crt": pair.Cert}})
	}
	if served, err := c.Serving.Router.TLS(); err == nil {
		_, err := served.Leaf.Verify(x509.VerifyOptions{Roots: certs.Pool(c.server.Root + c.Serving.Trusted), Intermediates: certs.Pool(c.Serving.Router.Cert)})
		c.Serving.Distrusted = err != nil
	}

	var pair certs.Pair
	var name string
	for _, named := range objectsAt(c.Get(api), "spec", "servingCerts", "namedCertificates") {
		for _, host := range []string{"api." + c.image().Cluster, "api-int." + c.image().Cluster} {
			if names, _ := named["names"].([]any); slices.Contains(names, any(host)) {
				pair, name = c.pairIn("openshift-config", Text(named, "servingCertificate", "name")), host
			}
		}
	}
	if pair == c.Serving.API || !c.takesEffect(api, 0.03) {
		return nil
	}
	renewal := name == c.Serving.APIName // it is loaded without a restart
	if c.Serving.API, c.Serving.APIName = pair, name; renewal {
		return nil
	}
	return c.rollOut()
}

// trustedCAs returns the further CAs that the nodes are to have.
func (c *controlPlane) trustedCAs() string {
	proxy := c.Get(Ref{Resource: "proxies.config.openshift.io", Name: "cluster"})
	return Text(c.Get(Ref{"configmaps", "openshift-config", Text(proxy, "spec", "trustedCA", "name")}), "data", "ca-bundle.crt")
}
