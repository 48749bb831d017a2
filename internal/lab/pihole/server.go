// Package pihole simulates the API of Pi-hole 6.
package pihole

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const seats = 16

type object = map[string]any

// Server is the API. Its limit on logins counts those of this process.
type Server struct {
	Store    *world.Store
	Settings world.Settings

	mu     sync.Mutex
	logins []time.Time
}

// Sessions returns the open sessions of the lab in dir, by the hash of their ID. They are kept apart, so that reading leaves the world untouched.
func Sessions(dir string) *world.File[map[string]bool] {
	return world.NewFile[map[string]bool](filepath.Join(dir, "pihole-sessions.json"))
}

// second is how long one lasts in this run.
func (s *Server) second() time.Duration {
	return min(max(s.Settings.InstallTime/100, 60*time.Millisecond), time.Second)
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool { return r.Method == http.MethodPatch }

func refuse(status int, key, message, hint string) tap.Reply {
	return tap.JSON(status, object{"error": object{"key": key, "message": message, "hint": hint}})
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) (reply tap.Reply) {
	w, err := s.Store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	if w.PiHole.Restarting() {
		return tap.Drop()
	}
	err = Sessions(s.Settings.Dir).Update(func(sessions *map[string]bool) error {
		switch route, sid := r.Method+" "+r.URL.Path, world.Hash(r.Header.Get("X-FTL-SID")); {
		case route == "POST /api/auth":
			reply = s.logIn(r, w.PiHole, *sessions)
		case !(*sessions)[sid]:
			reply = refuse(http.StatusUnauthorized, "unauthorized", "Unauthorized", "")
		case route == "DELETE /api/auth":
			delete(*sessions, sid)
			reply = tap.Text(http.StatusNoContent, "application/json", "")
		case route == "GET /api/config":
			reply = config(w.PiHole)
		case route == "PATCH /api/config":
			return s.Store.Update(func(w *world.World) error { reply = s.patch(r, &w.PiHole); return nil })
		default:
			reply = refuse(http.StatusNotFound, "not_found", "Not found", r.URL.Path)
		}
		return nil
	})
	if err != nil {
		return tap.Broken(err)
	}
	return reply
}

func (s *Server) logIn(r *http.Request, p world.PiHole, sessions map[string]bool) tap.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins = append(slices.DeleteFunc(s.logins, func(t time.Time) bool { return time.Since(t) > s.second() }), time.Now())
	var body struct{ Password string }
	switch {
	case json.NewDecoder(r.Body).Decode(&body) != nil:
		return refuse(http.StatusBadRequest, "bad_request", "No valid JSON payload found", "")
	case len(s.logins) > 3:
		return refuse(http.StatusTooManyRequests, "rate_limiting", "Rate-limiting login attempts", "")
	case world.Hash(body.Password) != p.PasswordHash:
		return tap.JSON(http.StatusUnauthorized, object{"session": object{"valid": false, "sid": nil, "message": "password incorrect"}})
	case len(sessions) >= seats:
		return refuse(http.StatusTooManyRequests, "api_seats_exceeded", "API seats exceeded", "increase webserver.api.max_sessions")
	}
	sid := rand.Text()
	sessions[world.Hash(sid)] = true
	return tap.JSON(http.StatusOK, object{"session": object{"valid": true, "sid": sid, "validity": 1800}})
}

func config(p world.PiHole) tap.Reply {
	return tap.JSON(http.StatusOK, object{"config": object{
		"dns":       object{"hosts": p.Hosts, "cnameRecords": p.CNAMEs, "port": 53},
		"misc":      object{"dnsmasq_lines": p.Lines, "readOnly": p.ReadOnly},
		"webserver": object{"api": object{"app_sudo": p.AppSudo, "pwhash": p.PasswordHash}},
	}})
}

// patch replaces each list whole, validates all of a list that changes, and ignores a key that it does not know.
func (s *Server) patch(r *http.Request, p *world.PiHole) tap.Reply {
	var body struct {
		Config map[string]map[string][]string
	}
	switch {
	case p.AppPassword && !p.AppSudo:
		return refuse(http.StatusForbidden, "forbidden", "Unable to change configuration (read-only)", "webserver.api.app_sudo is false")
	case p.ReadOnly:
		return refuse(http.StatusForbidden, "forbidden", "The config is currently in read-only mode", "")
	case json.NewDecoder(r.Body).Decode(&body) != nil || body.Config == nil:
		return refuse(http.StatusBadRequest, "body_error", `No "config" object in body data`, "")
	}
	hosts, lines := body.Config["dns"]["hosts"], body.Config["misc"]["dnsmasq_lines"]
	newHosts, newLines := hosts != nil && !slices.Equal(hosts, p.Hosts), lines != nil && !slices.Equal(lines, p.Lines)
	for _, line := range hosts {
		address, name, _ := strings.Cut(line, " ")
		if _, err := netip.ParseAddr(address); newHosts && (err != nil || name == "" || strings.Contains(name, "*")) {
			return refuse(http.StatusBadRequest, "bad_request", "Config item validation failed", "dns.hosts: invalid entry "+line)
		}
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.ContainsAny(line, "\n*") }); newLines && i >= 0 {
		return refuse(http.StatusBadRequest, "bad_request", "Invalid configuration", "bad option: "+lines[i])
	}
	if newHosts {
		p.Hosts = hosts
	}
	if newLines {
		p.Earlier, p.Lines, p.Stops = p.Lines, lines, time.Now().Add(s.second()/2)
		p.Starts = p.Stops.Add(s.second())
	}
	reply := config(*p)
	reply.NoChange = !newHosts && !newLines
	return reply
}
