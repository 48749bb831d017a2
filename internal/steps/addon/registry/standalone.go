package registry

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

const (
	appName     = "registry" // of the namespace, the Service, the Deployment, the service account and the login
	servicePort = 5000
	nodePort    = 30500
	imageFolder = "/var/lib/snowiz/registry"
)

var (
	//go:embed service.yaml
	serviceYAML addon.Template
	//go:embed serviceaccount.yaml
	serviceAccountYAML addon.Template
	//go:embed deployment.yaml
	deploymentYAML addon.Template
)

// Standalone is the Backend that deploys the distribution registry, behind a node port.
type Standalone struct {
	Cluster *cluster.Cluster
	Nodes   []Node
}

func (s Standalone) host() string {
	return net.JoinHostPort(s.Cluster.Answers.Registry.Hostname, strconv.Itoa(nodePort))
}

// Certificate is for the registry's Service, and for its name outside the cluster.
func (s Standalone) Certificate() answers.Certificate {
	return answers.Certificate{Namespace: appName, Service: appName, Secret: certificateSecret, Hostnames: []string{s.Cluster.Answers.Registry.Hostname}}
}

// Reconcile applies the registry's objects, has containerd trust it, and waits until it takes the login.
func (s Standalone) Reconcile(ctx context.Context, r *addon.Reconciler, renewal ca.Renewal) error {
	if err := r.EnsureNamespace(ctx, appName); err != nil {
		return err
	}
	if err := r.Apply(ctx, owner(), serviceManifest()); err != nil {
		return err
	}
	service, err := r.Client.Service(ctx, appName, appName)
	if err != nil {
		return err
	}
	if err := ensureClaim(ctx, r, appName, localVolume{folderVolumeYAML, imageFolder}); err != nil {
		return err
	}
	login, err := ensureLogin(ctx, r)
	if err != nil {
		return err
	}
	issued, err := ca.Issue(r, s.Certificate(), service, s.Cluster.Answers.Registry.Hostname, renewal)
	if err != nil {
		return err
	}
	// The node must trust the CA before the registry gets a certificate from it.
	if err := s.ensureNodeTrust(ctx, r, service, issued.Trusted, login); err != nil {
		return err
	}
	if err := ca.WriteOwnSecret(ctx, r, s.Certificate(), issued); err != nil {
		return err
	}
	for _, account := range []string{appName, "default"} {
		link := serviceAccountYAML.With(struct{ Name, Secret string }{account, certificateSecret})
		if _, err := r.ApplyFields(ctx, "link "+certificateSecret+" to the service account "+account, link); err != nil {
			return err
		}
	}
	if err := r.Apply(ctx, owner(), deploymentManifest(s.Cluster.Answers.Registry.Image, issued, login)); err != nil {
		return err
	}
	if err := r.WaitForRollout(ctx, kube.Workload{Kind: "Deployment", Namespace: appName, Name: appName}); err != nil {
		return err
	}
	return r.Wait(ctx, fmt.Sprintf("let this workstation reach port %d of %s", nodePort, s.Cluster.IngressAddress()), func(ctx context.Context) error {
		if err := probe(ctx, s.Cluster, s.host(), issued, "", http.StatusUnauthorized); err != nil {
			return err
		}
		return probe(ctx, s.Cluster, s.host(), issued, login.authorization(), http.StatusOK)
	})
}

// remove deletes the Deployment and the Service. The claim with the images, and the Secrets, stay.
func (s Standalone) remove(ctx context.Context, r *addon.Reconciler) error {
	firstRelease := []kube.Object{kube.NewObject("v1", "Service", appName, appName), kube.NewObject("apps/v1", "Deployment", appName, appName)}
	if err := r.Prune(ctx, owner(), firstRelease...); err != nil {
		return err
	}
	for _, node := range s.joinedNodes() {
		if err := node.writeTrust(ctx, r.Report, nodeTrust{}); err != nil {
			return err
		}
	}
	return nil
}

func (s Standalone) access() (*Access, error) {
	password, err := readPassword(s.Cluster)
	access := newAccess(s.Cluster, s.host(), appName)
	access.User, access.Password = appName, password.Reveal()
	access.Login += " < " + remote.Quote(s.Cluster.State.Path(state.RegistryPassword))
	return access, err
}

func serviceManifest() addon.Manifest {
	return serviceYAML.With(struct{ Port, NodePort int }{servicePort, nodePort})
}

func deploymentManifest(image string, issued ca.Issued, login login) addon.Manifest {
	return deploymentYAML.With(struct {
		Image, ListenAddress                  string
		Port                                  int
		CertificateHash, LoginHash            string
		Claim, CertificateSecret, LoginSecret string
	}{
		Image: image, ListenAddress: fmt.Sprintf(":%d", servicePort), Port: servicePort,
		CertificateHash: issued.Hash(), LoginHash: fmt.Sprintf("%x", sha256.Sum256(login.htpasswd)),
		Claim: claimName, CertificateSecret: certificateSecret, LoginSecret: loginSecret,
	})
}
