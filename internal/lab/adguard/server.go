// Package adguard simulates the API of AdGuard Home.
package adguard

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Server is the API. It counts the wrong passwords of this process.
type Server struct {
	Store *world.Store
	wrong atomic.Int32
}

type rule struct {
	Domain  string `json:"domain"`
	Answer  string `json:"answer"`
	Enabled *bool  `json:"enabled"`
}

// matches compares as sent, although domains are stored in lower case.
func (r rule) matches(record *world.Record) bool {
	return record.Kind == world.Rewrite && record.Host == r.Domain && record.Value == r.Answer
}

func (r rule) record() *world.Record {
	return &world.Record{Kind: world.Rewrite, Host: strings.ToLower(r.Domain), Value: r.Answer, Disabled: r.Enabled != nil && !*r.Enabled}
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool { return r.Method != http.MethodGet }

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) (reply tap.Reply) {
	w, err := s.Store.Read()
	user, password, _ := r.BasicAuth()
	switch {
	case err != nil:
	case s.wrong.Load() >= 5:
		return tap.Text(http.StatusTooManyRequests, "text/plain", "auth: blocked for 15m0s")
	case user != world.AdGuardUser || world.Hash(password) != w.AdGuard.PasswordHash:
		s.wrong.Add(1)
		return tap.Text(http.StatusUnauthorized, "text/plain", "")
	case !s.Writes(r):
		return read(w, r.URL.Path)
	case r.Header.Get("Content-Type") != "application/json":
		return tap.Text(http.StatusUnsupportedMediaType, "text/plain", "only content-type application/json is allowed")
	default:
		err = s.Store.Update(func(w *world.World) error { reply = write(w, r); return nil })
	}
	if err != nil {
		return tap.Broken(err)
	}
	return reply
}

func read(w *world.World, path string) tap.Reply {
	switch path {
	case "/control/status":
		return tap.JSON(http.StatusOK, map[string]any{"version": "v0.107.71", "dns_port": 53, "running": true})
	case "/control/filtering/status":
		return tap.JSON(http.StatusOK, map[string]bool{"enabled": !w.AdGuard.FilteringOff})
	case "/control/rewrite/settings":
		return tap.JSON(http.StatusOK, map[string]bool{"enabled": true})
	case "/control/rewrite/list":
		rules := []rule{}
		for _, r := range w.Records {
			if r.Kind == world.Rewrite {
				rules = append(rules, rule{r.Host, r.Value, new(!r.Disabled)})
			}
		}
		return tap.JSON(http.StatusOK, rules)
	}
	return tap.Text(http.StatusNotFound, "text/plain", "404 page not found")
}

func write(w *world.World, r *http.Request) tap.Reply {
	var body struct {
		rule
		Target, Update rule
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return tap.Text(http.StatusBadRequest, "text/plain", "json.Decode: "+err.Error())
	}
	switch r.Method + " " + r.URL.Path {
	case "POST /control/rewrite/add": // also if there is such a rule
		w.Records = append(w.Records, body.record())
	case "POST /control/rewrite/delete": // every such rule, or none
		w.Records = slices.DeleteFunc(w.Records, body.matches)
	case "PUT /control/rewrite/update":
		i := slices.IndexFunc(w.Records, body.Target.matches)
		if i < 0 {
			return tap.Text(http.StatusBadRequest, "text/plain", "target rule not found")
		}
		foreign := w.Records[i].Foreign
		w.Records[i] = body.Update.record()
		w.Records[i].Foreign = foreign
	default:
		return tap.Text(http.StatusNotFound, "text/plain", "404 page not found")
	}
	return tap.Text(http.StatusOK, "text/plain", "")
}
