package cluster

import (
	"context"
	"fmt"
	"net/netip"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

// Proxmox returns the client for the answers' server.
func (c *Cluster) Proxmox() *proxmox.Client {
	client, _ := c.proxmox.Get(func() (*proxmox.Client, error) {
		p := c.Answers.Proxmox
		return proxmox.New(c.Net, proxmox.Login{URL: p.URL, TokenID: p.TokenID, Secret: p.TokenSecret, Trust: c.Trust(p.Endpoint)}, c.Pace.Poll).Share(c.VMs), nil
	})
	return client
}

// Trust returns how to verify an endpoint, with the key remembered for it.
func (c *Cluster) Trust(e answers.Endpoint) wire.Trust {
	return wire.Trust{
		CA: e.CA, Fingerprint: e.Fingerprint, Key: c.State.View().Keys[e.Fingerprint],
		Remember: func(key string) {
			// If this is lost, a renewed certificate is merely confirmed again.
			_ = c.State.Update(func(f *state.Facts) {
				if f.Keys == nil {
					f.Keys = map[string]string{}
				}
				f.Keys[e.Fingerprint] = key
			})
		},
	}
}

// Kube returns a client for the cluster. It dials the API's address, so that
// wrong DNS on the workstation does not matter. Any step that uses it rides out
// a restart of the API.
func (c *Cluster) Kube() (*kube.Client, error) {
	if shared := c.sharedKube.Load(); shared != nil {
		return shared, nil
	}
	return c.newKube()
}

// ShareReads has each VM and object read once, and gives all callers of Kube one client and its connections, until stop
// is called. It is for a time in which nothing is changed: a step may replace the kubeconfig or the API's certificate.
func (c *Cluster) ShareReads() (stop func()) {
	stopProxmox := c.Proxmox().ShareReads()
	client, err := c.newKube()
	if err != nil { // whoever needs the cluster finds that out again
		return stopProxmox
	}
	stopKube := client.ShareReads()
	c.sharedKube.Store(client)
	return func() {
		c.sharedKube.Store(nil)
		stopKube()
		stopProxmox()
	}
}

func (c *Cluster) newKube() (*kube.Client, error) {
	config, err := c.Credential(state.Kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := kube.ConnectWithInternalName(c.Net.At(c.APIAddress()), config, c.internalAPIName())
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", c.Answers.Cluster.Domain(), err)
	}
	client.RideOut(&c.contact, c.StallTimeout())
	return client, nil
}

// ObserveAPI makes an Observe from a function that asks the API. Until this build
// has a kubeconfig, todo is the finding.
func (c *Cluster) ObserveAPI(todo string, observe func(context.Context, *kube.Client) (engine.Finding, error)) func(context.Context) (engine.Finding, error) {
	return func(ctx context.Context) (engine.Finding, error) {
		if !c.HasBuildFile(state.Kubeconfig) {
			return engine.Todo("%s", todo), nil
		}
		client, err := c.Kube()
		if err != nil {
			return engine.Finding{}, err
		}
		return observe(ctx, client)
	}
}

// Probe reports whether anything answers at a TCP port.
func (c *Cluster) Probe(ctx context.Context, address netip.Addr, port uint16) wire.Presence {
	return c.Net.Probe(ctx, netip.AddrPortFrom(address, port), c.Pace.Probe)
}
