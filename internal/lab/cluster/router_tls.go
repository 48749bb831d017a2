package cluster

import (
	"crypto/tls"

	"snowiz/internal/lab/certs"
)

// TLS presents a route's own certificate, and otherwise the default one.
func (r Router) TLS() *tls.Config {
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		cluster, _, err := r.Server.find(RouterPort)
		if err != nil {
			return nil, err
		}
		var choices []certs.Pair
		err = r.Server.readObjects(cluster, func(c *controlPlane) {
			for _, route := range c.List(Ref{Resource: routes}) {
				if Text(route, "spec", "host") == hello.ServerName && c.operatorAvailable("ingress") {
					choices = append(choices, certs.Pair{Cert: Text(route, "spec", "tls", "certificate"), Key: Text(route, "spec", "tls", "key")})
				}
			}
			choices = append(choices, c.Serving.Router, certs.Pair{Cert: c.image().IngressCert, Key: r.Server.Key.Key})
		})
		if err != nil {
			return nil, err
		}
		return firstUsable(append(choices, r.Server.Key))
	}}
}

// firstUsable returns the first certificate that has its key.
func firstUsable(choices []certs.Pair) (_ *tls.Certificate, err error) {
	for _, pair := range choices {
		var certificate tls.Certificate
		if certificate, err = pair.TLS(); err == nil {
			return &certificate, nil
		}
	}
	return nil, err
}
