package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/stepid"
)

// APIStep waits for the API server, for the node to register, and for kube-system.
func APIStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.API, Title: "API server",
		Observe: s.cluster.ObserveAPI("wait for the API server, the node and kube-system", func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			// An API server that does not answer is the very thing that Apply waits for.
			// So is a refusal of admin.conf's rights, but only until Apply has bound them.
			switch why := s.controlPlaneUp(ctx, client); {
			case kube.IsUnauthorized(why), kube.IsDenied(why) && s.cluster.Phase().Installed():
				return engine.Finding{}, why
			case why != nil:
				return engine.Waiting("wait for the API server, the node and kube-system").WithHint("%s", why), ctx.Err()
			}
			return engine.Done("ready at %s", s.cluster.APIAddress()), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			if err := s.await(ctx, node.Log, apiReady); err != nil {
				return err
			}
			// admin.conf has no rights until a phase that uses the API has bound them. This one also waits for the node.
			node.Log.Status("Waiting for the node to register")
			if err := node.Run(ctx, "mark-control-plane"); err != nil {
				return engine.Transient(err)
			}
			return s.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error {
				if err := client.AdmitLoadBalancers(ctx, s.cluster.State.View().Kubeadm.NodeName); err != nil {
					return err
				}
				return s.controlPlaneUp(ctx, client)
			})
		}),
	}
}

func apiReady(ctx context.Context, client *kube.Client) error {
	if _, err := client.Raw(ctx, "/readyz"); err != nil {
		// An unready server lists each of its checks.
		reason, _, _ := strings.Cut(err.Error(), ` ("`)
		return fmt.Errorf("waiting for the API server: %s", reason)
	}
	return nil
}

func (s *Session) controlPlaneUp(ctx context.Context, client *kube.Client) error {
	if err := apiReady(ctx, client); err != nil {
		return err
	}
	name := s.cluster.State.View().Kubeadm.NodeName
	node, err := client.Node(ctx, name)
	if err != nil {
		return err
	}
	if _, marked := node.Metadata.Labels[kube.ControlPlaneLabel]; !marked {
		return fmt.Errorf("the node %s is not marked as the control plane", name)
	}
	return client.ControlPlaneReady(ctx, name)
}

// UploadConfigStep returns the step that stores the configuration in the cluster.
func UploadConfigStep(s *Session) engine.Step {
	const todo = "store the configuration in the cluster, for nodes that join and for upgrades"
	return engine.Step{
		ID: stepid.UploadConfig, Title: "Upload configuration",
		Observe: s.cluster.ObserveAPI(todo, func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			absent, err := client.Absent(ctx, kube.UploadedConfig()...)
			if len(absent) > 0 || err != nil {
				return engine.Todo("create %s", strings.Join(absent, ", ")), err
			}
			// A corrected configuration gives the kubelet a fresh kubeconfig, so this also finds an outdated upload.
			report, err := s.inspect(ctx)
			if report.Unfinalized && !s.cluster.Phase().Installed() {
				return engine.Todo(todo), nil
			}
			return engine.Done("kubeadm-config and kubelet-config"), err
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			return node.Run(ctx, "upload-config all", "kubelet-finalize all")
		}),
	}
}

// BootstrapTokenStep lets other nodes join. The token is in the configuration, so a
// repeated phase updates it and adds no second one.
func BootstrapTokenStep(s *Session) engine.Step {
	return engine.Step{
		ID: stepid.BootstrapToken, Title: "Bootstrap token",
		Observe: s.cluster.ObserveAPI("create the token, its rules for CSRs, and cluster-info", func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			token, err := s.token()
			if err != nil {
				return engine.Finding{}, err
			}
			id, wanted := kubeadm.TokenID(token), kube.JoinRules()
			if !s.cluster.Phase().Installed() { // later on it expires, as it should
				wanted = append(wanted, kube.BootstrapToken(id))
			}
			absent, err := client.Absent(ctx, wanted...)
			if len(absent) > 0 || err != nil {
				return engine.Todo("create %s", strings.Join(absent, ", ")), err
			}
			if signed, err := client.Signed(ctx, id); !signed && !s.cluster.Phase().Installed() || err != nil {
				return engine.Todo("wait for cluster-info to be signed"), err
			}
			return engine.Done("nodes can join"), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			token, err := s.token()
			if err != nil {
				return err
			}
			if err := node.Run(ctx, "bootstrap-token"); err != nil {
				return err
			}
			return s.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error {
				if signed, err := client.Signed(ctx, kubeadm.TokenID(token)); signed || err != nil {
					return err
				}
				return errors.New("waiting for the controller manager to sign cluster-info")
			})
		}),
	}
}
