package kubernetes

import (
	"cmp"
	"context"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

// joinTokenLife covers kubeadm's checks, which pull images before the token is first used.
const joinTokenLife = 30 * time.Minute

// JoinStep returns the step that joins a further node. first is the session of the first control plane.
func JoinStep(s, first *Session) engine.Step {
	todo := "join the cluster as a " + strings.ReplaceAll(string(s.node.Role), "-", " ")
	return engine.Step{
		ID: stepid.Join, Title: "Join",
		Observe: s.observeNode(todo, func(ctx context.Context, report kubeadm.Report) (engine.Finding, error) {
			switch joined := s.node.Facts().Joined; {
			case joined && !report.Joined():
				return engine.Conflict("%s has been reset since it joined", report.Hostname).WithHint("%s", s.node.ReinstallHint()), nil
			case !joined:
				return engine.Todo("%s", todo), nil
			case !report.Kubelet:
				return engine.Todo("start the kubelet"), nil
			}
			client, err := s.cluster.Kube()
			if err != nil {
				return engine.Finding{}, err
			}
			if !report.Has(kubeadm.BridgeFile) && UsesBridge(s.cluster) {
				return engine.Done("joined"), nil // it cannot be Ready before its pod network
			}
			return s.node.ObserveJoined(ctx, client)
		}),
		Apply: s.changeNode(joiner{s, first}.apply),
	}
}

// joiner joins one node.
type joiner struct {
	*Session
	first *Session
}

func (j joiner) apply(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
	client, err := j.cluster.Kube()
	if err := cmp.Or(err, j.canStartKubelet(seen)); err != nil {
		return err
	}
	if !seen.Joined() {
		// The join of a run that was killed may still be going on, and may succeed.
		if err := node.Unjoin(ctx); err != nil {
			return err
		}
		if seen, err = node.Inspect(ctx, nil); err != nil {
			return err
		}
	}
	switch {
	case !seen.Joined():
		err = j.join(ctx, client, node, seen)
	case !seen.Kubelet:
		err = node.StartKubelet(ctx, j.cluster.Answers.Kubernetes.KubeletCommand)
	}
	if ctx.Err() != nil {
		return ctx.Err() // the join goes on, and needs its secrets
	}
	if err := cmp.Or(err, j.revokeSecrets(ctx, client)); err != nil {
		return err
	}
	err = j.await(ctx, node.Log, func(ctx context.Context, client *kube.Client) error {
		if _, err := client.Node(ctx, j.node.KubeName()); err != nil || j.node.IsWorker() {
			return err
		}
		// The next control plane may join only once this one's etcd does its share.
		return cmp.Or(client.AdmitLoadBalancers(ctx, j.node.KubeName()), client.ControlPlaneReady(ctx, j.node.KubeName()))
	})
	if err != nil {
		return err
	}
	return j.node.Update(func(f *state.Node) { f.Joined = true })
}

func (j joiner) join(ctx context.Context, client *kube.Client, node kubeadm.Node, seen kubeadm.Report) error {
	// kubeadm refuses the name of a Node that an unfinished join has registered.
	left, err := j.node.FindIn(ctx, client)
	if left != nil {
		err = client.Delete(ctx, kube.Core("nodes"), left.Metadata)
	}
	if err != nil {
		return err
	}
	join := kubeadm.Join{Token: kubeadm.NewToken(), Address: j.node.Now().Address, KubeletCommand: j.cluster.Answers.Kubernetes.KubeletCommand}
	j.redact(join.Token)
	if join.Config, err = j.renderKubeadm(seen); err != nil {
		return err
	}
	if join.Access, err = j.access(); err != nil {
		return err
	}
	if !j.node.IsWorker() {
		join.CertificateKey = kubeadm.NewCertificateKey()
		j.cluster.Redactor.Add(join.CertificateKey)
		if err := j.shareCertificates(ctx, node.Log, join.CertificateKey); err != nil {
			return err
		}
	}
	if err := client.CreateJoinToken(ctx, j.node.Name, join.Token, time.Now().Add(joinTokenLife)); err != nil {
		return err
	}
	node.Log.Status("Running kubeadm join")
	if err := node.Join(ctx, join); err != nil {
		return engine.Failed("%w", err).WithHint("fix what kubeadm names on %s, and run again; the other nodes stay as they are", j.node.Name)
	}
	return nil
}

func (j joiner) shareCertificates(ctx context.Context, r *engine.Reporter, key secret.Value) error {
	return j.first.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
		config, err := j.first.renderKubeadm(seen)
		if err != nil {
			return err
		}
		return node.ShareCertificates(ctx, config, key)
	})(ctx, r)
}

// revokeSecrets deletes the token and the stored CAs, which would otherwise last until they expire.
func (j joiner) revokeSecrets(ctx context.Context, client *kube.Client) error {
	if err := client.DeleteJoinTokens(ctx, j.node.Name); err != nil || j.node.IsWorker() {
		return err
	}
	return client.DeleteUploadedCertificates(ctx)
}
