package kubernetes

import (
	"context"
	"fmt"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

func phasesTodo(work []kubeadm.Phase) engine.Finding {
	const named = 3
	if len(work) > named+1 {
		return engine.Todo("run the phases %s and %d more", strings.Join(kubeadm.Names(work[:named]), ", "), len(work)-named)
	}
	return engine.Todo("run the phases %s", strings.Join(kubeadm.Names(work), ", "))
}

// CertsStep returns the step that makes the control plane's CAs and certificates.
func CertsStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.KubeadmCerts, Title: "Cluster certificates",
		Observe: s.observeNode("make the CAs, certificates and the service account key", func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			if access, err := s.access(); err == nil && !report.HasCA(access) {
				return engine.Conflict("the node no longer has the CA that this cluster was made with").
					WithHint("put ca.crt and ca.key back in /etc/kubernetes/pki, or install again with `snowiz rebuild`"), nil
			}
			config, err := s.renderKubeadm(report)
			if work := report.CertificateWork(config.APINames); len(work) > 0 || err != nil {
				return phasesTodo(work), err
			}
			return engine.Done("for %s", strings.Join(config.APINames, ", ")), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			config, err := s.renderKubeadm(seen)
			if err != nil {
				return err
			}
			node.Log.Status("Running kubeadm's checks, and pulling images")
			if err := node.Preflight(ctx); err != nil {
				return engine.Failed("%w", err).
					WithHint("fix what kubeadm names, or list it under nodeRegistration.ignorePreflightErrors in kubernetes.config")
			}
			node.Log.Status("Making certificates")
			return node.Redo(ctx, seen, seen.CertificateWork(config.APINames))
		}),
	}
}

// access reads the public part of the workstation's kubeconfig.
func (s *Session) access() (kubeadm.Access, error) {
	config, err := s.cluster.AdminKubeconfig()
	if err != nil {
		return kubeadm.Access{}, err
	}
	return kubeadm.ParseAccess(config)
}

// KubeconfigsStep returns the step that makes the node's kubeconfigs, and copies admin.conf to the
// workstation. It copies it again after `kubeadm certs renew`.
func KubeconfigsStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.Kubeconfigs, Title: "Kubeconfigs",
		Observe: s.observeNode("make the kubeconfigs, and copy the administrator's here", func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			if work := report.KubeconfigWork(); len(work) > 0 {
				return phasesTodo(work), nil
			}
			saved, _ := s.cluster.Credential(state.Kubeconfig)
			admin, _ := kube.AdminConfig(saved) // contexts that the user has added are no reason to copy it again
			if !report.Holds(kubeadm.AdminFile, saved) && !report.Holds(kubeadm.AdminFile, admin) {
				return engine.Todo("copy %s to this workstation", kubeadm.AdminFile), nil
			}
			return engine.Done("the administrator's is on this workstation"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			if err := node.Redo(ctx, seen, seen.KubeconfigWork()); err != nil {
				return err
			}
			config, err := node.AdminConfig(ctx)
			if err != nil {
				return err
			}
			if _, err := kubeadm.ParseAccess(config); err != nil {
				return fmt.Errorf("read %s: %w", kubeadm.AdminFile, err)
			}
			return s.cluster.State.WriteFile(state.BuildFile(node.Owner.Build, state.Kubeconfig), config)
		}),
	}
}

// ControlPlaneStep returns the step that writes the static pods and starts the kubelet.
func ControlPlaneStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.ControlPlane, Title: "Control plane",
		Observe: s.observeNode("write the static pods, and start the kubelet", func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			switch work := report.ControlPlaneWork(); {
			case len(work) > 0:
				return phasesTodo(work), nil
			case !report.Kubelet:
				return engine.Todo("start the kubelet"), nil
			}
			return engine.Done("the kubelet runs four static pods"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			if err := s.canStartKubelet(seen); err != nil {
				return err
			}
			if err := node.Redo(ctx, seen, seen.ControlPlaneWork()); err != nil {
				return err
			}
			// Without systemd, kubelet-start only warns.
			node.Log.Status("Starting the kubelet")
			return node.StartKubelet(ctx, s.cluster.Answers.Kubernetes.KubeletCommand)
		}),
	}
}

func (s *Session) canStartKubelet(report kubeadm.Report) error {
	if report.Systemd || s.cluster.Answers.Kubernetes.KubeletCommand != "" {
		return nil
	}
	return engine.Refused("%s does not run systemd, so snowiz cannot start the kubelet", report.Hostname).
		WithHint("set kubernetes.kubeletCommand to the command that starts it")
}
