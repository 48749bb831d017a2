// Package acme simulates Let's Encrypt and its staging service, with DNS-01 challenges only.
package acme

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

type object = map[string]any

// Authority is what the servers remember.
type Authority struct {
	Accounts map[string]jwk        `json:"accounts,omitempty"` // by URL
	Orders   []*Order              `json:"orders,omitempty"`
	Issuers  map[string]certs.Pair `json:"issuers,omitempty"` // by host

	// Age, if set, is how old each certificate is when it is issued.
	Age time.Duration `json:"age,omitempty"`
	// Recalled is the number of certificates, from the first, that the server wants renewed at once.
	Recalled int `json:"recalled,omitempty"`
}

// File returns the authority of the lab in dir.
func File(dir string) *world.File[Authority] {
	return world.NewFile[Authority](filepath.Join(dir, "acme.json"))
}

// Server serves both hosts. Only the first one's certificates lead to Root.
type Server struct {
	Store *world.Store
	Dir   string
	Root  certs.Pair

	nonces sync.Map
}

// Writes implements tap.Service.
func (*Server) Writes(r *http.Request) bool {
	return r.Method == http.MethodPost && (strings.HasPrefix(r.URL.Path, "/new-") || strings.HasPrefix(r.URL.Path, "/challenge") || strings.HasPrefix(r.URL.Path, "/finalize"))
}

func problem(kind, detail string) object {
	return object{"type": "urn:ietf:params:acme:error:" + kind, "detail": detail}
}

func refuse(status int, kind, detail string) tap.Reply {
	return tap.JSON(status, problem(kind, detail)).With("Content-Type", "application/problem+json")
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) (reply tap.Reply) {
	w, err := s.Store.Read()
	if err == nil {
		err = File(s.Dir).Update(func(a *Authority) error {
			reply = request{Request: r, Authority: a, server: s, world: w}.route()
			return nil
		})
	}
	if err != nil {
		return tap.Broken(err)
	}
	nonce := rand.Text()
	s.nonces.Store(nonce, true)
	return reply.With("Replay-Nonce", nonce)
}

type request struct {
	*http.Request
	*Authority
	server *Server
	world  *world.World
	signed
}

func (q request) url(path ...string) string {
	return "https://" + q.Host + "/" + strings.Join(path, "/")
}

func (q request) route() tap.Reply {
	parts := strings.Split(q.URL.Path[1:]+"//", "/")
	switch parts[0] {
	case "directory":
		return tap.JSON(http.StatusOK, object{"newNonce": q.url("nonce"), "newAccount": q.url("new-account"), "newOrder": q.url("new-order"), "renewalInfo": q.url("renewal-info")})
	case "nonce":
		return tap.Text(http.StatusOK, "text/plain", "")
	case "renewal-info":
		return q.renewalInfo(parts[1])
	}
	var err error
	if q.signed, err = readSigned(q.Request); err != nil {
		return refuse(http.StatusBadRequest, "malformed", err.Error())
	}
	key, known := q.Accounts[q.header.KID]
	if parts[0] == "new-account" && q.header.JWK != nil {
		key, known = *q.header.JWK, true
	}
	number, _ := strconv.Atoi(parts[1])
	switch _, fresh := q.server.nonces.LoadAndDelete(q.header.Nonce); {
	case !fresh:
		return refuse(http.StatusBadRequest, "badNonce", "JWS has an invalid anti-replay nonce")
	case !known:
		return refuse(http.StatusBadRequest, "accountDoesNotExist", "Account not found")
	case !q.verifies(key):
		return refuse(http.StatusBadRequest, "malformed", "JWS verification error")
	case parts[0] == "new-account":
		return q.newAccount(key)
	case parts[0] == "new-order":
		return q.newOrder()
	case number < 1 || number > len(q.Orders) || q.Orders[number-1].Account != q.header.KID:
		return refuse(http.StatusNotFound, "malformed", "No such order")
	}
	return q.serveOrder(q.Orders[number-1], parts[0], parts[2])
}

func (q request) newAccount(key jwk) tap.Reply {
	var body struct{ TermsOfServiceAgreed bool }
	if json.Unmarshal(q.Payload, &body) != nil || !body.TermsOfServiceAgreed {
		return refuse(http.StatusBadRequest, "malformed", "must agree to terms of service")
	}
	if q.Accounts == nil {
		q.Accounts = map[string]jwk{}
	}
	url := q.url("account", key.thumbprint())
	_, old := q.Accounts[url]
	q.Accounts[url] = key
	reply := tap.JSON(http.StatusCreated, object{"status": "valid"}).With("Location", url)
	if old {
		reply.Status, reply.NoChange = http.StatusOK, true
	}
	return reply
}
