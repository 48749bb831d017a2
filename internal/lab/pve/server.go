// Package pve simulates the API of Proxmox VE 8 and 9.
package pve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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

// call is one request, and the world as it sees it.
type call struct {
	*Server
	w       *world.World
	now     time.Time
	params  map[string]string // from the path, the query and the body alike
	node    *world.Node       // the one in the path
	file    received          // an upload's content
	log     []string          // what its task prints
	partial bool              // it failed half way, and what it changed stays
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool { return r.Method != http.MethodGet }

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.runHA()
	if err != nil {
		return tap.Broken(err)
	}
	var reply tap.Reply
	data, err := s.answer(&call{Server: s, w: w, now: time.Now(), params: map[string]string{}}, r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		if refused.status == statusUnreachable {
			tap.Sleep(r.Context(), min(connectDelay, s.settings.InstallTime/10))
		}
		if cutsOff(r, refused) {
			return tap.Drop()
		}
		reply = refused.reply(w.Proxmox.Version)
	} else if err != nil {
		reply = tap.Broken(err)
	} else if list, ok := data.(counted); ok {
		reply = tap.JSON(http.StatusOK, list)
	} else {
		reply = tap.JSON(http.StatusOK, object{"data": data})
	}
	return reply.With("Server", "pve-api-daemon/3.0").
		With("Date", time.Now().Add(w.Proxmox.ClockOffset).UTC().Format(http.TimeFormat))
}

func (s *Server) answer(c *call, r *http.Request) (data any, err error) {
	path, found := strings.CutPrefix(r.URL.Path, base)
	if !found {
		return nil, plain(http.StatusInternalServerError, "no such file '%s'", r.URL.Path)
	}
	if err := c.authenticate(r); err != nil {
		return nil, err
	}
	switch {
	case r.ContentLength < 0:
		return nil, plain(http.StatusNotImplemented, "chunked transfer encoding not supported")
	case r.ContentLength > 0 && r.Method != http.MethodPost && r.Method != http.MethodPut:
		return nil, plain(http.StatusNotImplemented, "Unexpected content for method '%s'", r.Method)
	}
	route, inPath, found := match(s.routes, r.Method, path)
	if !found {
		return nil, notImplemented(r.Method, path)
	}
	c.readForm(r.URL.RawQuery)
	if strings.HasSuffix(route.path, "/upload") {
		err = c.receive(r, inPath["storage"])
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
	return data, first(err, outcome)
}

func (c *call) run(route route) (any, error) {
	if name, found := c.params["node"]; found {
		switch c.node = c.w.Proxmox.Node(name); {
		case c.node == nil || c.node.Offline && c.node.Unresolvable:
			return nil, failure("hostname lookup '%s' failed - failed to get address info for: %[1]s: Name or service not known", name)
		case c.node.Offline:
			return nil, plain(statusUnreachable, "No route to host")
		}
	}
	if c.w.Proxmox.NoQuorum && route.method != http.MethodGet && strings.Contains(route.path, "/qemu") {
		return nil, failure("cluster not ready - no quorum?")
	}
	return route.handle(c)
}

func (c *call) readBody(r *http.Request) error {
	if r.ContentLength > maxBody {
		return plain(http.StatusNotImplemented, "for data too large")
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return err
	}
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		c.readForm(string(body))
		return nil
	}
	var fields object
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return failure("malformed JSON string")
	}
	for key, value := range fields {
		switch value := value.(type) {
		case nil:
		case bool:
			c.params[key] = fmt.Sprint(number(value))
		case object, []any:
			return invalid(key, "type check ('string') failed - got a reference")
		default:
			c.params[key] = fmt.Sprint(value)
		}
	}
	return nil
}

// readForm reads URL-encoded fields, which a semicolon also separates.
func (c *call) readForm(text string) {
	values, _ := url.ParseQuery(strings.ReplaceAll(text, ";", "&"))
	for key := range values {
		c.params[key] = values.Get(key)
	}
}

// number returns a boolean as Proxmox prints it.
func number(b bool) int {
	if b {
		return 1
	}
	return 0
}
