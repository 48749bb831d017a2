package cluster

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/tap"
)

// NodePort is one node port of a kubeadm cluster. The only application that it
// simulates is the distribution registry.
type NodePort struct {
	Server *Server
	Port   uint16
}

// settings returns the files that the pod behind the port names in its environment, by variable.
func (n NodePort) settings() (files map[string]string, err error) {
	cluster, _, err := n.Server.find(n.Port)
	if err != nil {
		return nil, err
	}
	err = n.Server.readObjects(cluster, func(c *controlPlane) {
		for _, service := range c.List(Ref{Resource: "services"}) {
			if !slices.ContainsFunc(objectsAt(service, "spec", "ports"), func(port Object) bool { return port["nodePort"] == float64(n.Port) }) {
				continue
			}
			namespace := Text(service, "metadata", "namespace")
			for _, d := range c.List(Ref{Resource: "deployments.apps", Namespace: namespace}) {
				if reflect.DeepEqual(Field(d, "spec", "template", "metadata", "labels"), Field(service, "spec", "selector")) {
					pod, _ := Field(d, "spec", "template", "spec").(Object)
					files = c.namedFiles(namespace, pod)
				}
			}
		}
	})
	if err == nil && files == nil {
		err = errors.New("no pod is behind the port")
	}
	return files, err
}

func (c *controlPlane) namedFiles(namespace string, pod Object) map[string]string {
	secrets, files := map[string]Object{}, map[string]string{}
	for _, volume := range objectsAt(pod, "volumes") {
		secrets[Text(volume, "name")] = c.Get(Ref{"secrets", namespace, Text(volume, "secret", "secretName")})
	}
	for _, container := range objectsAt(pod, "containers") {
		for _, mount := range objectsAt(container, "volumeMounts") {
			for _, variable := range objectsAt(container, "env") {
				if key, inside := strings.CutPrefix(Text(variable, "value"), Text(mount, "mountPath")+"/"); inside {
					content, _ := base64.StdEncoding.DecodeString(Text(secrets[Text(mount, "name")], "data", key))
					files[Text(variable, "name")] = string(content)
				}
			}
		}
	}
	return files
}

// TLS presents the pod's certificate.
func (n NodePort) TLS() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		files, err := n.settings()
		if err != nil {
			return nil, err
		}
		certificate, err := certs.Pair{Cert: files["REGISTRY_HTTP_TLS_CERTIFICATE"], Key: files["REGISTRY_HTTP_TLS_KEY"]}.TLS()
		return &certificate, err
	}}
}

// Writes implements tap.Service.
func (NodePort) Writes(*http.Request) bool { return false }

// Serve implements tap.Service. It checks the login, and holds no image.
func (n NodePort) Serve(r *http.Request) tap.Reply {
	files, err := n.settings()
	if err != nil {
		return tap.Drop()
	}
	account, hash, _ := strings.Cut(strings.TrimSpace(files["REGISTRY_AUTH_HTPASSWD_PATH"]), ":")
	if user, password, _ := r.BasicAuth(); user != account || bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return tap.Page(http.StatusUnauthorized)
	}
	return tap.JSON(http.StatusOK, Object{})
}
