package kube

import (
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// Contact records whether the API has answered in this run, and which kinds it serves. All clients of a cluster share one.
type Contact struct {
	answered atomic.Bool
	kinds    sync.Map // from a kindName to its servedKind
}

// RideOut makes the absence of the API an engine.Outage. On one node, every
// rollout of the API server takes it away for minutes. A node that has been
// silent for the whole run is not waited for, since it is more likely off.
func (c *Client) RideOut(contact *Contact, patience time.Duration) {
	c.contact, c.patience = contact, patience
}

// requestError is a request that the API did not answer, or refused.
type requestError struct{ error }

func (e requestError) Unwrap() error { return e.error }

// classify says what kind of failure a request has met.
func (c *Client) classify(err error) error {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if answered || err == nil {
		c.contact.answered.Store(true)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil, IsNotFound(err):
		return err
	case apierrors.IsUnauthorized(err):
		err = engine.Failed("%w", err).WithHint("the cluster refuses the administrator's certificate: it has expired, or the cluster was installed again from another state folder")
	case apierrors.IsConflict(err):
		err = engine.Transient(err) // the object changed since it was read, so look again
	case !answered:
		err = wire.Explain(err)
		if engine.IsTransient(err) && !untrusted && (c.contact.answered.Load() || errors.Is(err, syscall.ECONNREFUSED)) {
			err = c.unavailable(err)
		}
	case status.Status().Code >= http.StatusInternalServerError, status.Status().Code == http.StatusTooManyRequests:
		err = c.unavailable(err)
	}
	return requestError{err}
}

func (c *Client) unavailable(err error) error {
	if c.patience == 0 {
		return engine.Transient(err)
	}
	return engine.Outage(engine.Failed("%w", err).WithHint("look at the node's console; once its API is back, run again to carry on"), c.patience)
}

// RequestFailed reports whether the API did not answer, or refused to. Such an
// error says nothing about the cluster's objects, so it is never "still to do".
func RequestFailed(err error) bool {
	_, ok := errors.AsType[requestError](err)
	return ok
}

// IsNotFound reports whether the object, or its kind, does not exist.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }

// IsUnauthorized reports whether the cluster refused the credentials.
func IsUnauthorized(err error) bool { return apierrors.IsUnauthorized(err) }

// IsDenied reports whether the cluster refused the credentials, or what they asked for.
func IsDenied(err error) bool { return IsUnauthorized(err) || apierrors.IsForbidden(err) }
