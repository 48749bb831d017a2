package pve

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const (
	statusUnreachable = 595
	// connectDelay is how long a node tries to reach another. With a short --demo-time, the lab waits less.
	connectDelay = 3 * time.Second
	// socketBuffer is how much a client sends before it notices that nobody reads.
	socketBuffer = 64 * world.KiB
)

// closesDuringUpload reports whether Proxmox closes the connection in the middle of an
// upload, so that the client never sees the reason.
func closesDuringUpload(r *http.Request, refused *apiError) bool {
	early := refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden || strings.Contains(refused.reason, "temporary file")
	return early && strings.HasSuffix(r.URL.Path, "/upload") && r.ContentLength > socketBuffer
}

// apiError is an error as Proxmox sends it: in the status line.
type apiError struct {
	status int
	reason string
	fields map[string]string // what is wrong with each parameter
	plain  bool              // the body is not JSON
}

func (r *apiError) Error() string { return r.reason }

func (r *apiError) reply(version string) tap.Reply {
	body := object{"data": nil}
	if world.Version(version).AtLeast(8, 4) {
		body["message"] = r.reason + "\n"
	}
	if r.fields != nil {
		body["errors"] = r.fields
	}
	reply := tap.JSON(r.status, body)
	if r.status == http.StatusUnauthorized {
		reply = tap.Reply{Status: r.status}
	} else if r.plain {
		reply = tap.Text(r.status, "text/plain", r.reason)
	}
	reply.Reason = r.reason
	return reply
}

func serverError(format string, args ...any) error {
	return &apiError{status: http.StatusInternalServerError, reason: fmt.Sprintf(format, args...)}
}

func plainError(status int, format string, args ...any) error {
	return &apiError{status: status, reason: fmt.Sprintf(format, args...), plain: true}
}

func invalid(field, format string, args ...any) error {
	return invalidFields(map[string]string{field: fmt.Sprintf(format, args...)})
}

func invalidFields(fields map[string]string) error {
	return &apiError{status: http.StatusBadRequest, reason: "Parameter verification failed.", fields: fields}
}

func forbidden(detail string) error {
	return &apiError{status: http.StatusForbidden, reason: "Permission check failed" + detail}
}

func notImplemented(method, path string) error {
	return &apiError{status: http.StatusNotImplemented, reason: fmt.Sprintf("Method '%s %s' not implemented", method, path)}
}

// Proxy is a reverse proxy in front of a Server. It drops reason phrases, as HTTP/2 does.
type Proxy struct {
	*Server
	Direct bool // the client connects to Proxmox itself, so only the upload-413 fault applies
}

// Serve implements tap.Service.
func (p Proxy) Serve(r *http.Request) tap.Reply {
	w, err := p.store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	limit := w.Proxmox.ProxyLimit
	if p.Direct {
		limit = 0
	}
	if p.settings.Fault == world.Upload413 {
		limit = maxBody
	}
	if limit > 0 && r.ContentLength > limit {
		// Like nginx, read the whole request first, so that the client sees the reply.
		discard(r.Body)
		return tap.Page(http.StatusRequestEntityTooLarge).With("Server", "nginx")
	}
	reply := p.Server.Serve(r)
	if !p.Direct {
		reply.Reason = ""
	}
	return reply
}

// firstError returns the first error, since Proxmox reports one at a time.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
