package openshift

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"snowiz/internal/atomicfile"
	"snowiz/internal/proc"
	"snowiz/internal/secret"
)

// What `oc adm node-image create` reads, and leaves in the cluster if it is killed.
const (
	NodesConfigFile = "nodes-config.yaml"
	// JoinerNamespace starts the name of its namespace, which owns its cluster role and binding.
	JoinerNamespace = "openshift-node-joiner-"
	// JoinerConfigMap holds the NodesConfigFile in that namespace.
	JoinerConfigMap = "nodes-config"
)

// NodesConfig returns the input for the ISO of a worker that joins a running cluster.
func (h Host) NodesConfig() ([]byte, error) {
	entry, err := h.entry()
	if err != nil {
		return nil, err
	}
	return encode(map[string][]host{"hosts": {entry}})
}

// NodeImage is all that oc needs to have a cluster build a worker's ISO.
type NodeImage struct {
	Host       Host
	Kubeconfig []byte
	PullSecret secret.Value
	Direct     []string // the names that must not go through a proxy
}

// CreateNodeImage leaves the ISO in dir, which must be empty and private.
func (p Programs) CreateNodeImage(ctx context.Context, in NodeImage, dir string, show func(string)) error {
	config, err := in.Host.NodesConfig()
	if err != nil {
		return err
	}
	const kubeconfig, pullSecret = "kubeconfig", "pull-secret.json"
	if err := atomicfile.WriteTree(dir, map[string][]byte{NodesConfigFile: config, kubeconfig: in.Kubeconfig, pullSecret: []byte(in.PullSecret.Reveal())}); err != nil {
		return err
	}
	output := proc.Transcribe(func(line string) { show(nodeImagePrefix.ReplaceAllString(line, "")) })
	err = p.Run(ctx, proc.Command{
		Path: p.Client, Args: []string{"adm", "node-image", "create", "--dir", dir, "--registry-config", filepath.Join(dir, pullSecret)},
		Env: []string{"KUBECONFIG=" + filepath.Join(dir, kubeconfig), noProxy(in.Direct)}, Stdout: output, Stderr: output,
	})
	last := output.End()
	if err == nil || ctx.Err() != nil {
		return err
	}
	var report struct {
		Result struct {
			Error string `json:"error_message"`
		}
	}
	data, _ := os.ReadFile(filepath.Join(dir, "report.json"))
	_ = json.Unmarshal(data, &report) // an oc that fails early writes none
	return fmt.Errorf("oc adm node-image create: %s", cmp.Or(report.Result.Error, nodeImagePrefix.ReplaceAllString(last, ""), err.Error()))
}

var nodeImagePrefix = regexp.MustCompile(`(?m)^\S+ \[node-image create\] +`)
