package installer

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// NodeImage runs `oc adm node-image create`, and returns the exit code. Release is oc's own.
func (p *Program) NodeImage(ctx context.Context, args []string) int {
	p.store = world.NewStore(p.Settings.Dir, node.NextEvent(p.Settings.Fault))
	if err := p.nodeImage(ctx, args); err != nil {
		fmt.Fprintln(p.Stderr, "error:", err)
		return exitFailed
	}
	return 0
}

func (p *Program) say(text string) {
	fmt.Fprintf(p.Stdout, "%s [node-image create] %s\n", time.Now().UTC().Format(time.RFC3339), text)
}

func (p *Program) nodeImage(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("create", pflag.ContinueOnError)
	flags.StringVar(&p.dir, "dir", ".", "")
	logins := flags.StringP("registry-config", "a", p.Getenv("REGISTRY_AUTH_FILE"), "")
	if !world.Version(p.Release).AtLeast(4, 17) {
		return errors.New(`unknown command "node-image" for "oc adm"`)
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	var config struct {
		Hosts                   []host
		CPUArchitecture, SSHKey string
	}
	text, err := os.ReadFile(p.path("nodes-config.yaml"))
	if err == nil {
		err = decode(text, &config)
	}
	if problems := validateHosts(config.Hosts, 0, len(config.Hosts)); err != nil || len(problems) > 0 || len(config.Hosts) != 1 || config.Hosts[0].Role != "" {
		return fmt.Errorf("config file nodes-config.yaml is not valid: %w %s", err, problems)
	}
	image, err := p.logIn()
	if err != nil {
		return err
	}
	var pullSecret struct{ Auths map[string]login }
	if data, _ := os.ReadFile(*logins); json.Unmarshal(data, &pullSecret) != nil || len(pullSecret.Auths) == 0 {
		return errors.New("unable to read image: unauthorized: access to the requested resource is not authorized")
	}
	objects := cluster.File(p.Settings.Dir, image)
	namespace, release, err := startJoiner(objects, string(text))
	if err != nil {
		return err
	}
	p.say("Launching command")
	if tap.Sleep(ctx, p.Settings.BuildTime); ctx.Err() != nil {
		return ctx.Err() // oc has no signal handler, so its objects stay
	}
	return errors.Join(p.writeNodeImage(image, release, config.Hosts[0]), objects.Update(func(o *cluster.Objects) error { o.Delete(namespace); return nil }))
}

// logIn returns the image of the cluster that KUBECONFIG opens.
func (p *Program) logIn() (*world.Image, error) {
	var config struct {
		Clusters []struct{ Cluster struct{ Server string } }
		Users    []struct {
			User struct {
				Certificate string `yaml:"client-certificate-data"`
			}
		}
	}
	if data, _ := os.ReadFile(p.Getenv("KUBECONFIG")); yaml.Unmarshal(data, &config) != nil || len(config.Clusters) == 0 || len(config.Users) == 0 {
		return nil, errors.New("missing or incomplete configuration info")
	}
	w, err := p.store.Read()
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(strings.TrimPrefix(config.Clusters[0].Cluster.Server, "https://"), ":6443")
	addrs, _ := resolver.Workstation(w, node.Resolvers(w, p.Settings.Fault), p.Settings.Fault).Addrs(name)
	if len(addrs) == 0 {
		return nil, fmt.Errorf("dial tcp: lookup %s on %s:53: no such host", name, world.FirewallAddr)
	}
	found, member := cluster.At(w, p.Settings.Fault, addrs[0])
	if !found.Serves(member, cluster.APIPort) {
		return nil, fmt.Errorf("dial tcp %s:6443: connect: connection refused", addrs[0])
	}
	data, _ := base64.StdEncoding.DecodeString(config.Users[0].User.Certificate)
	if block, _ := pem.Decode(data); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			if _, err := certificate.Verify(x509.VerifyOptions{Roots: certs.Pool(member.Guest.Image.ClientCA), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err == nil {
				return member.Guest.Image, nil
			}
		}
	}
	return nil, errors.New("you must be logged in to the server (Unauthorized)")
}

// startJoiner makes oc's objects, and returns the cluster's release.
func startJoiner(objects *world.File[cluster.Objects], config string) (namespace cluster.Ref, release string, err error) {
	suffix := strings.ToLower(rand.Text()[:5])
	namespace = cluster.Ref{Resource: "namespaces", Name: "openshift-node-joiner-" + suffix}
	err = objects.Update(func(o *cluster.Objects) error {
		release = cluster.Text(o.Get(cluster.Ref{Resource: "clusterversions.config.openshift.io", Name: "version"}), "status", "desired", "version")
		if !world.Version(release).AtLeast(4, 17) {
			return errors.New("the 'oc adm node-image' command is only available for OpenShift versions 4.17 and later")
		}
		o.Put(namespace, cluster.Object{})
		for _, resource := range []string{"clusterroles", "clusterrolebindings"} {
			owners := []any{cluster.Object{"kind": "Namespace", "name": namespace.Name}}
			o.Put(cluster.Ref{Resource: resource + ".rbac.authorization.k8s.io", Name: "node-joiner-" + suffix}, cluster.Object{"metadata": cluster.Object{"ownerReferences": owners}})
		}
		o.Put(cluster.Ref{Resource: "configmaps", Namespace: namespace.Name, Name: "nodes-config"}, cluster.Object{"data": cluster.Object{"nodes-config.yaml": config}})
		return nil
	})
	return namespace, release, err
}

func (p *Program) writeNodeImage(of *world.Image, release string, h host) error {
	if p.Settings.Fault == world.JoinFails {
		const reason = "failed to pull the base ISO from the release payload"
		p.say("command execution failed. Reason: " + reason)
		return errors.Join(errors.New("exit status 1"), os.WriteFile(p.path("report.json"), fmt.Appendf(nil, `{"result":{"exit_code":1,"error_message":%q}}`, reason), 0o644))
	}
	entry := h.entry()
	entry.Worker, entry.Static = true, readNMState(h)
	image := of.As(entry)
	image.ID, image.Joins, image.Release, image.RootFS, image.WatcherHash = uuid.NewString(), of.ClusterID(), release, "", ""
	p.say("Saving ISO image to " + p.dir)
	if err := writeISO(p.path("node.x86_64.iso"), image, "", cmp.Or(p.Settings.ISOSize, 2*world.MiB)); err != nil {
		return err
	}
	p.say("Command successfully completed")
	return nil
}

// readNMState stands for the nmstate in oc's pod. It returns the first static address with its route and DNS, or nil for DHCP.
func readNMState(h host) *world.Static {
	var state struct {
		Interfaces []struct {
			IPv4 struct {
				Address []struct {
					IP   netip.Addr
					Bits int `json:"prefix-length"`
				}
			}
		}
		DNS struct {
			Config struct {
				Server []netip.Addr
				Search []string
			}
		} `json:"dns-resolver"`
		Routes struct {
			Config []struct {
				Destination string
				Via         netip.Addr `json:"next-hop-address"`
			}
		}
	}
	data, _ := json.Marshal(h.NetworkConfig) // it was decoded from JSON
	_ = json.Unmarshal(data, &state)
	for _, card := range state.Interfaces {
		if len(card.IPv4.Address) > 0 {
			address := card.IPv4.Address[0]
			static := &world.Static{Address: netip.PrefixFrom(address.IP, address.Bits), DNS: state.DNS.Config.Server, Search: state.DNS.Config.Search}
			for _, route := range state.Routes.Config {
				if route.Destination == "0.0.0.0/0" {
					static.Gateway = route.Via
				}
			}
			return static
		}
	}
	return nil
}
