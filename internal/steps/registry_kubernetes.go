package steps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"snowiz/internal/kube"
)

const (
	registryPort = 5000
	// A node port passes TLS through under any pod network, and needs no ingress.
	registryNodePort = 30500
	registryFolder   = "/var/lib/snowiz/registry"
	loginSecret      = "registry-login"
)

func registryWorkload() kube.Workload {
	return kube.Workload{Kind: "Deployment", Namespace: registryName, Name: registryName}
}

// serveOwnRegistry runs the distribution registry on plain Kubernetes.
func (s *sweep) serveOwnRegistry(ctx context.Context, may renewal) error {
	if err := s.namespace(ctx, registryName); err != nil {
		return err
	}
	if err := s.own(ctx, registryService()); err != nil {
		return err
	}
	service, err := s.client.Service(ctx, registryName, registryName)
	if err != nil {
		return err
	}
	folder := kube.Object{"hostPath": kube.Object{"path": registryFolder, "type": "DirectoryOrCreate"}}
	if err := s.claimStorage(ctx, registryName, folder); err != nil {
		return err
	}
	login, err := s.settleLogin(ctx)
	if err != nil {
		return err
	}
	certificate := s.registryCertificate()
	now, err := s.issue(certificate, service, s.Answers.Registry.Hostname, may)
	if err != nil {
		return err
	}
	// Trust comes before the certificate that needs it.
	if err := s.trustOnNode(ctx, service, now.trusted, login); err != nil {
		return err
	}
	if err := s.storeOwn(ctx, certificate, now); err != nil {
		return err
	}
	for _, account := range []string{registryName, "default"} {
		link := kube.NewObject("v1", "ServiceAccount", registryName, account, kube.Object{"secrets": []kube.Object{{"name": registrySecret}}})
		if _, err := s.amend(ctx, "link "+registrySecret+" to the service account "+account, link); err != nil {
			return err
		}
	}
	if err := s.own(ctx, registryDeployment(s.Answers.Registry.Image, now, login)); err != nil {
		return err
	}
	if err := s.awaitRollout(ctx, registryWorkload()); err != nil {
		return err
	}
	return s.await(ctx, fmt.Sprintf("let this workstation reach port %d of %s", registryNodePort, s.address()), func(ctx context.Context) error {
		if err := s.askRegistry(ctx, now, "", http.StatusUnauthorized); err != nil {
			return err
		}
		return s.askRegistry(ctx, now, login.authorization(), http.StatusOK)
	})
}

// withdrawOwnRegistry leaves the claim, and with it the images, and the Secrets.
func (s *sweep) withdrawOwnRegistry(ctx context.Context) error {
	for _, resource := range []kube.Resource{registryWorkload().Resource(), coreResource("services")} {
		found, err := kube.Find[struct{ Metadata kube.Meta }](ctx, s.client, resource, registryName, registryName)
		if err == nil && found != nil && found.Metadata.Applied() {
			err = s.client.Delete(ctx, resource, found.Metadata)
		}
		if err != nil {
			return err
		}
	}
	return s.writeNodeTrust(ctx, s.report, nodeTrust{})
}

func registryLabels() kube.Object { return kube.Object{"app.kubernetes.io/name": registryName} }

func registryService() kube.Object {
	return kube.NewObject("v1", "Service", registryName, registryName, kube.Object{"spec": kube.Object{
		"type": "NodePort", "selector": registryLabels(),
		"ports": []kube.Object{{"name": "https", "port": registryPort, "nodePort": registryNodePort}},
	}})
}

func registryDeployment(image string, now issued, login registryLogin) kube.Object {
	var env []kube.Object
	for _, setting := range [][2]string{
		{"REGISTRY_HTTP_ADDR", fmt.Sprintf(":%d", registryPort)},
		{"REGISTRY_HTTP_TLS_CERTIFICATE", "/certificates/tls.crt"},
		{"REGISTRY_HTTP_TLS_KEY", "/certificates/tls.key"},
		{"REGISTRY_AUTH", "htpasswd"},
		{"REGISTRY_AUTH_HTPASSWD_REALM", registryName},
		{"REGISTRY_AUTH_HTPASSWD_PATH", "/login/htpasswd"},
		{"REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY", "/var/lib/registry"},
		// Version 3's image logs at debug level, and sends traces to a collector that is not there.
		{"REGISTRY_LOG_LEVEL", "info"},
		{"OTEL_TRACES_EXPORTER", "none"},
	} {
		env = append(env, kube.Object{"name": setting[0], "value": setting[1]})
	}
	probe := func(seconds, failures int) kube.Object {
		return kube.Object{
			"httpGet":       kube.Object{"scheme": "HTTPS", "port": registryPort, "path": "/"},
			"periodSeconds": seconds, "timeoutSeconds": 5, "failureThreshold": failures,
		}
	}
	container := kube.Object{
		"name": registryName, "image": image, "env": env,
		"ports":          []kube.Object{{"name": "https", "containerPort": registryPort}},
		"readinessProbe": probe(2, 5), "livenessProbe": probe(10, 6),
		"securityContext": kube.Object{"allowPrivilegeEscalation": false},
		"volumeMounts": []kube.Object{
			{"name": "images", "mountPath": "/var/lib/registry"},
			{"name": "certificates", "mountPath": "/certificates", "readOnly": true},
			{"name": "login", "mountPath": "/login", "readOnly": true},
		},
	}
	pod := kube.Object{
		"serviceAccountName": registryName, "automountServiceAccountToken": false,
		// A Service called "registry" would set REGISTRY_* variables, which the registry reads as its settings.
		"enableServiceLinks": false,
		"containers":         []kube.Object{container},
		"volumes": []kube.Object{
			{"name": "images", "persistentVolumeClaim": kube.Object{"claimName": registryClaim}},
			{"name": "certificates", "secret": kube.Object{"secretName": registrySecret}},
			{"name": "login", "secret": kube.Object{"secretName": loginSecret}},
		},
	}
	annotations := kube.Object{caHashAnnotation: now.hash(), "snowiz/login": fmt.Sprintf("%x", sha256.Sum256(login.htpasswd))}
	return kube.NewObject("apps/v1", "Deployment", registryName, registryName, kube.Object{"spec": kube.Object{
		"replicas": 1, "strategy": kube.Object{"type": "Recreate"}, "selector": kube.Object{"matchLabels": registryLabels()},
		"template": kube.Object{"metadata": kube.Object{"labels": registryLabels(), "annotations": annotations}, "spec": pod},
	}})
}
