// Package opnsense simulates the Unbound part of an OPNsense firewall's API.
package opnsense

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Server is the firewall's web server.
type Server struct {
	Store *world.Store
	Fault world.Fault
	// InstallTime is how long an install takes in the lab. A slow start is shortened in proportion.
	InstallTime time.Duration
	// Restart, if set, restarts a real Unbound on these lines and reports whether it runs.
	Restart func(config string) bool
}

// object is a JSON object of the API, whose values have no fixed type.
type object = map[string]any

// call is a request that has been let in.
type call struct {
	action string // such as "settings/addhostoverride", whichever way it was spelt
	uuid   string
	post   bool
	body   object
}

func parse(r *http.Request) call {
	parts := append(strings.Split(strings.TrimPrefix(r.URL.Path, "/api/unbound/"), "/"), "", "")
	action := parts[0] + "/" + strings.ToLower(strings.ReplaceAll(parts[1], "_", ""))
	return call{action: action, uuid: parts[2], post: r.Method == http.MethodPost}
}

func (c call) isWrite() bool {
	return c.action == "service/reconfigure" || slices.ContainsFunc([]string{"add", "set", "del"}, func(verb string) bool {
		return strings.HasPrefix(c.action, "settings/"+verb)
	})
}

// Writes implements tap.Service. A search is a POST, but no write.
func (s *Server) Writes(r *http.Request) bool {
	c := parse(r)
	return c.post && c.isWrite()
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.Store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	key, secret, given := r.BasicAuth()
	switch {
	case !given || !strings.HasPrefix(r.URL.Path, "/api/"):
		return tap.Redirect("/?url=" + url.QueryEscape(r.URL.Path))
	case world.Hash(key+":"+secret) != w.OPNsense.KeyHash:
		return refuse(http.StatusUnauthorized, "Authentication Failed")
	case !allowed(w.OPNsense, r.URL.Path):
		return refuse(http.StatusForbidden, "Forbidden")
	}
	c := parse(r)
	if kind := strings.ToLower(strings.ReplaceAll(r.Header.Get("Content-Type"), " ", "")); kind == "application/json" || kind == "application/json;charset=utf-8" {
		body, _ := io.ReadAll(r.Body)
		if len(body) == 0 {
			return refuse(http.StatusBadRequest, "Invalid JSON syntax")
		}
		_ = json.Unmarshal(body, &c.body) // malformed JSON counts as no fields
	}
	switch {
	case !c.isWrite():
		return read(w, c)
	case !c.post:
		return failed(object{"result": "failed"})
	case w.OPNsense.ReadOnly:
		return serverError("User snowiz denied for write access (user-config-readonly set)")
	}
	var reply tap.Reply
	if err := s.Store.Update(func(w *world.World) error { reply = s.write(w, c); return nil }); err != nil {
		return tap.Broken(err)
	}
	return reply
}

// allowed matches privileges against the literal URL, as OPNsense does.
func allowed(o world.OPNsense, path string) bool {
	narrow := "HostOverride"
	if world.Version(o.Version).AtLeast(25, 7) {
		narrow = "_host_override"
	}
	return slices.Contains(o.Privileges, "page-all") ||
		slices.Contains(o.Privileges, "page-services-unbound") && strings.HasPrefix(path, "/api/unbound/") ||
		slices.Contains(o.Privileges, "page-services-dnsresolver-overrides") && strings.HasPrefix(path, "/api/unbound/settings/") &&
			(strings.Contains(path, narrow) || strings.Contains(path, strings.NewReplacer("Override", "Alias", "override", "alias").Replace(narrow)))
}

func (s *Server) write(w *world.World, c call) tap.Reply {
	switch c.action {
	case "settings/addhostoverride", "settings/sethostoverride":
		return save(w, c, world.Override)
	case "settings/addforward", "settings/setforward":
		return save(w, c, world.Forward)
	case "settings/delhostoverride":
		return remove(w, world.Override, c.uuid)
	case "settings/delforward":
		return remove(w, world.Forward, c.uuid)
	case "service/reconfigure":
		s.Reconfigure(w)
		return tap.JSON(http.StatusOK, object{"status": "ok"}) // even if Unbound did not start
	}
	return notFound()
}

func refuse(status int, message string) tap.Reply {
	return tap.JSON(status, object{"status": status, "message": message})
}

func serverError(message string) tap.Reply {
	return tap.JSON(http.StatusInternalServerError, object{"errorMessage": message})
}

func notFound() tap.Reply {
	return tap.JSON(http.StatusNotFound, object{"errorMessage": "Endpoint not found"})
}

// failed is a refusal with status 200.
func failed(body object) tap.Reply {
	reply := tap.JSON(http.StatusOK, body)
	reply.NoChange = true
	return reply
}
