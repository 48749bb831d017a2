package pve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// call is one request, and the world as it sees it. Its handler is a method of one of the resource types; see routes.
type call struct {
	*Server
	w       *world.World
	now     time.Time
	params  map[string]string // from the path, the query and the body alike
	node    *world.Node       // the node in the path
	file    uploadedFile      // an upload's content
	log     []string          // what the request's task prints
	partial bool              // the request failed half way, and what it changed stays
}

func (c *call) run(route route) (any, error) {
	if name, found := c.params["node"]; found {
		switch c.node = c.w.Proxmox.Node(name); {
		case c.node == nil || c.node.Offline && c.node.Unresolvable:
			return nil, serverError("hostname lookup '%s' failed - failed to get address info for: %[1]s: Name or service not known", name)
		case c.node.Offline:
			return nil, plainError(statusUnreachable, "No route to host")
		}
	}
	if c.w.Proxmox.NoQuorum && route.method != http.MethodGet && strings.Contains(route.path, "/qemu") {
		return nil, serverError("cluster not ready - no quorum?")
	}
	return route.handle(c)
}

func (c *call) readBody(r *http.Request) error {
	if r.ContentLength > maxBody {
		return plainError(http.StatusNotImplemented, "for data too large")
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
		return serverError("malformed JSON string")
	}
	for key, value := range fields {
		switch value := value.(type) {
		case nil:
		case bool:
			c.params[key] = fmt.Sprint(boolToInt(value))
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

// integer returns a verified parameter, or 0 if it was not given.
func (c *call) integer(name string) int {
	n, _ := strconv.Atoi(c.params[name])
	return n
}

func (c *call) authenticate(r *http.Request) error {
	token := c.w.Proxmox.Token
	credentials, given := strings.CutPrefix(r.Header.Get("Authorization"), "PVEAPIToken=")
	if id, secret, _ := strings.Cut(credentials, "="); given && id == token.ID && world.Hash(secret) == token.SecretHash {
		return nil
	}
	tap.Sleep(r.Context(), min(loginDelay, c.settings.InstallTime/10))
	if !given {
		return plainError(http.StatusUnauthorized, "No ticket")
	}
	return plainError(http.StatusUnauthorized, "Authentication failed!")
}

// loginDelay is how long Proxmox makes a failed login wait. With a short --demo-time, the lab waits less.
const loginDelay = 3 * time.Second
