// Package pve simulates the API of Proxmox VE 8 and 9.
package pve

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const (
	base    = "/api2/json"
	maxBody = 512 * world.KiB
)

// Server is the first node's API server.
type Server struct {
	store       *world.Store
	settings    world.Settings
	fingerprint string
	fetch       Fetch
	routes      []route
	published   func() (schema, error)
	uplink      tap.Link
}

// Fetch returns what the internet holds at a URL, or nil.
type Fetch func(*url.URL) io.Reader

// New returns a server whose certificate has the given fingerprint.
func New(store *world.Store, settings world.Settings, fingerprint string, fetch Fetch) *Server {
	return &Server{
		store: store, settings: settings, fingerprint: fingerprint, fetch: fetch, routes: routes(),
		published: sync.OnceValues(func() (schema, error) { return loadSchema(settings.ReferenceDir) }),
		uplink:    tap.Link{Rate: settings.UploadRate},
	}
}

// object is a JSON object of the API, whose values have no fixed type.
type object = map[string]any

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool { return r.Method != http.MethodGet }

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.runHA()
	if err != nil {
		return tap.Broken(err)
	}
	var reply tap.Reply
	data, err := s.dispatch(&call{Server: s, w: w, now: time.Now(), params: map[string]string{}}, r)
	if refused, ok := errors.AsType[*apiError](err); ok {
		if refused.status == statusUnreachable {
			tap.Sleep(r.Context(), min(connectDelay, s.settings.InstallTime/10))
		}
		if closesDuringUpload(r, refused) {
			return tap.Drop()
		}
		reply = refused.reply(w.Proxmox.Version)
	} else if err != nil {
		reply = tap.Broken(err)
	} else if list, ok := data.(listPage); ok {
		reply = tap.JSON(http.StatusOK, list)
	} else {
		reply = tap.JSON(http.StatusOK, object{"data": data})
	}
	return reply.With("Server", "pve-api-daemon/3.0").
		With("Date", time.Now().Add(w.Proxmox.ClockOffset).UTC().Format(http.TimeFormat))
}

func (s *Server) dispatch(c *call, r *http.Request) (data any, err error) {
	path, found := strings.CutPrefix(r.URL.Path, base)
	if !found {
		return nil, plainError(http.StatusInternalServerError, "no such file '%s'", r.URL.Path)
	}
	if err := c.authenticate(r); err != nil {
		return nil, err
	}
	switch {
	case r.ContentLength < 0:
		return nil, plainError(http.StatusNotImplemented, "chunked transfer encoding not supported")
	case r.ContentLength > 0 && r.Method != http.MethodPost && r.Method != http.MethodPut:
		return nil, plainError(http.StatusNotImplemented, "Unexpected content for method '%s'", r.Method)
	}
	route, inPath, found := match(s.routes, r.Method, path)
	if !found {
		return nil, notImplemented(r.Method, path)
	}
	c.readForm(r.URL.RawQuery)
	if strings.HasSuffix(route.path, "/upload") {
		err = storageAPI{c}.receive(r, inPath["storage"])
	} else {
		err = c.readBody(r)
	}
	if err != nil {
		return nil, err
	}
	if err := s.recordWrite(r, path, c.params); err != nil {
		return nil, err
	}
	maps.Copy(c.params, inPath)
	if err := c.verify(route, path); err != nil {
		return nil, err
	}
	if !s.Writes(r) {
		return c.run(route)
	}
	var outcome error
	err = s.store.Update(func(w *world.World) error {
		c.w, c.now = w, time.Now()
		if data, outcome = c.run(route); c.partial {
			return nil
		}
		return outcome
	})
	return data, firstError(err, outcome)
}

// boolToInt returns a boolean as Proxmox prints it.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
