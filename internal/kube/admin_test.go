package kube

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"snowiz/internal/wire"
)

// apiServer takes only a client certificate. It returns a kubeconfig as the installer writes it.
func apiServer(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *api.Config) {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 || r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, r)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, &api.Config{
		Clusters:       map[string]*api.Cluster{"sno": {Server: server.URL, CertificateAuthorityData: cert}},
		AuthInfos:      map[string]*api.AuthInfo{"admin": {ClientCertificateData: cert, ClientKeyData: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}},
		Contexts:       map[string]*api.Context{"admin": {Cluster: "sno", AuthInfo: "admin"}},
		CurrentContext: "admin",
	}
}

func encode(t *testing.T, config *api.Config) []byte {
	t.Helper()
	data, err := clientcmd.Write(*config)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTheAdminCertificateIsUsedWhateverTheCurrentContext(t *testing.T) {
	server, original := apiServer(t, func(http.ResponseWriter, *http.Request) {})
	identity, _ := Identity(encode(t, original))
	login := func(c *api.Config) {
		c.Clusters["api-sno:6443"] = &api.Cluster{Server: server.URL, InsecureSkipTLSVerify: true}
		c.AuthInfos["a-user/api-sno:6443"] = &api.AuthInfo{Token: "sha256~expired"}
		c.Contexts["/api-sno:6443/a-user"] = &api.Context{Cluster: "api-sno:6443", AuthInfo: "a-user/api-sno:6443"}
		c.CurrentContext = "/api-sno:6443/a-user"
	}
	for name, edit := range map[string]func(*api.Config){
		"oc login":            login,
		"oc logout":           func(c *api.Config) { login(c); c.AuthInfos["a-user/api-sno:6443"].Token = "" },
		"another namespace":   func(c *api.Config) { c.Contexts["admin"].Namespace = "toys" },
		"no current context":  func(c *api.Config) { c.CurrentContext = "" },
		"a deleted context":   func(c *api.Config) { login(c); delete(c.Contexts, "admin") },
		"a token for admin":   func(c *api.Config) { c.AuthInfos["admin"].Token = "sha256~expired" },
		"a repointed context": func(c *api.Config) { login(c); c.Contexts["admin"].AuthInfo = "a-user/api-sno:6443" },
	} {
		t.Run(name, func(t *testing.T) {
			config := original.DeepCopy()
			edit(config)
			data := encode(t, config)
			client, err := Connect(wire.System(), data)
			if err == nil {
				_, err = client.Raw(t.Context(), "/api")
			}
			if now, _ := Identity(data); err != nil || now != identity || !CanLogIn(data) {
				t.Errorf("the request gave %v, and the identity went from %s to %s", err, identity, now)
			}
			if only, _ := AdminConfig(data); !bytes.Equal(only, encode(t, original)) {
				t.Error("the administrator's part differs from the original")
			}
		})
	}
	login(original)
	delete(original.AuthInfos, "admin")
	if CanLogIn(encode(t, original)) {
		t.Error("a token alone passes for the administrator's credentials")
	}
}
