package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Service is a stable address in front of pods.
type Service struct {
	Spec struct{ ClusterIPs []string }
}

// Addresses returns the Service's cluster IPs. A headless one has none.
func (s *Service) Addresses() []string {
	var addresses []string
	for _, ip := range s.Spec.ClusterIPs {
		if _, err := netip.ParseAddr(ip); err == nil {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}

// Service reads a Service, or returns nil if there is none.
func (c *Client) Service(ctx context.Context, namespace, name string) (*Service, error) {
	return Find[Service](ctx, c, Resource{"", "v1", "services"}, namespace, name)
}

// Backend is one TCP port of one pod behind a Service.
type Backend struct {
	Namespace, Pod string
	Port           int
}

// Backends lists where a Service's connections may end up. That includes pods
// that are shutting down, for as long as they serve.
func (c *Client) Backends(ctx context.Context, namespace, service string) ([]Backend, error) {
	type slice struct {
		Ports []struct {
			Port     int
			Protocol string
		}
		Endpoints []struct {
			Conditions struct{ Ready, Serving bool }
			TargetRef  struct{ Kind, Name string }
		}
	}
	slices, err := List[slice](ctx, c, Resource{"discovery.k8s.io", "v1", "endpointslices"}, namespace, "kubernetes.io/service-name="+service)
	var backends []Backend
	for _, s := range slices {
		for _, e := range s.Endpoints {
			for _, p := range s.Ports {
				if p.Protocol == "TCP" && e.TargetRef.Kind == "Pod" && (e.Conditions.Ready || e.Conditions.Serving) {
					backends = append(backends, Backend{namespace, e.TargetRef.Name, p.Port})
				}
			}
		}
	}
	return backends, err
}

// ProbeAggregatedAPI sends a request through the API server to the backend of a group
// version. If the backend forbids it, it still got there.
func (c *Client) ProbeAggregatedAPI(ctx context.Context, group, version string) error {
	_, err := c.Raw(ctx, "/apis/"+group+"/"+version)
	if apierrors.IsForbidden(err) {
		return nil
	}
	// The reason, such as a refused certificate, comes as plain text, which client-go keeps out of its message.
	if cause, found := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse); found {
		return fmt.Errorf("%s: %s", err.Error(), cause.Message)
	}
	// Any other answer is the backend's, so it is no failure of the API itself.
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return errors.New(err.Error())
	}
	return err
}
