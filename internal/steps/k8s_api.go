package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
)

// api waits for the API server, for the node to register, and for kube-system.
func (in *Install) api() engine.Step {
	return engine.Step{
		ID: API, Title: "API server",
		Observe: in.observeCluster("wait for the API server, the node and kube-system", func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			// An API server that does not answer is the very thing that Apply waits for.
			// So is a refusal of admin.conf's rights, but only until Apply has bound them.
			switch why := in.controlPlaneUp(ctx, client); {
			case kube.IsUnauthorized(why), kube.IsDenied(why) && in.complete():
				return engine.Finding{}, why
			case why != nil:
				return engine.Todo("wait for the API server, the node and kube-system").WithHint("%s", why), ctx.Err()
			}
			return engine.Done("ready at %s", in.address()), nil
		}),
		Apply: in.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			if err := in.await(ctx, node.Log, apiReady); err != nil {
				return err
			}
			// admin.conf has no rights until a phase that uses the API has bound them. This one also waits for the node.
			node.Log.Status("Waiting for the node to register")
			if err := node.Run(ctx, "mark-control-plane"); err != nil {
				return engine.Transient(err)
			}
			return in.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error {
				if err := client.AdmitLoadBalancers(ctx, in.State.Facts().Kubeadm.NodeName); err != nil {
					return err
				}
				return in.controlPlaneUp(ctx, client)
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

func (in *Install) controlPlaneUp(ctx context.Context, client *kube.Client) error {
	if err := apiReady(ctx, client); err != nil {
		return err
	}
	name := in.State.Facts().Kubeadm.NodeName
	node, err := client.Node(ctx, name)
	if err != nil {
		return err
	}
	if _, marked := node.Metadata.Labels[kube.ControlPlaneLabel]; !marked {
		return fmt.Errorf("the node %s is not marked as the control plane", name)
	}
	return client.ControlPlaneReady(ctx, name)
}

func (in *Install) uploadConfig() engine.Step {
	const todo = "store the configuration in the cluster, for nodes that join and for upgrades"
	return engine.Step{
		ID: UploadConfig, Title: "Upload configuration",
		Observe: in.observeCluster(todo, func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			absent, err := client.Absent(ctx, kube.UploadedConfig()...)
			if len(absent) > 0 || err != nil {
				return engine.Todo("create %s", strings.Join(absent, ", ")), err
			}
			// A corrected configuration gives the kubelet a fresh kubeconfig, so this also finds an outdated upload.
			report, err := in.inspect(ctx)
			if report.Unfinalized && !in.complete() {
				return engine.Todo(todo), nil
			}
			return engine.Done("kubeadm-config and kubelet-config"), err
		}),
		Apply: in.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			return node.Run(ctx, "upload-config all", "kubelet-finalize all")
		}),
	}
}

// bootstrapToken lets other nodes join. The token is in the configuration, so a
// repeated phase updates it and adds no second one.
func (in *Install) bootstrapToken() engine.Step {
	return engine.Step{
		ID: BootstrapToken, Title: "Bootstrap token",
		Observe: in.observeCluster("create the token, its rules for CSRs, and cluster-info", func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
			token, err := in.token()
			if err != nil {
				return engine.Finding{}, err
			}
			id, wanted := kubeadm.TokenID(token), kube.JoinRules()
			if !in.complete() { // later on it expires, as it should
				wanted = append(wanted, kube.BootstrapToken(id))
			}
			absent, err := client.Absent(ctx, wanted...)
			if len(absent) > 0 || err != nil {
				return engine.Todo("create %s", strings.Join(absent, ", ")), err
			}
			if signed, err := client.Signed(ctx, id); !signed && !in.complete() || err != nil {
				return engine.Todo("wait for cluster-info to be signed"), err
			}
			return engine.Done("nodes can join"), nil
		}),
		Apply: in.changeNode(func(ctx context.Context, node kubeadm.Node, _ kubeadm.Report) error {
			token, err := in.token()
			if err != nil {
				return err
			}
			if err := node.Run(ctx, "bootstrap-token"); err != nil {
				return err
			}
			return in.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error {
				if signed, err := client.Signed(ctx, kubeadm.TokenID(token)); signed || err != nil {
					return err
				}
				return errors.New("waiting for the controller manager to sign cluster-info")
			})
		}),
	}
}
