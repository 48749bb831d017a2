// Package dme simulates version 2.0 of the DNS Made Easy API.
package dme

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const (
	base    = "/V2.0/dns/managed"
	maxSkew = 30 * time.Second
)

// Server is the API. Its rate limit counts this process's requests only, so
// that reading leaves the world untouched.
type Server struct {
	Store  *world.Store
	Secret string

	mu       sync.Mutex
	requests []time.Time
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool { return r.Method != http.MethodGet }

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	w, err := s.Store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	now := time.Now().Add(w.DME.Skew)
	remaining := s.count(w.DME)
	var reply tap.Reply
	switch problem := s.authenticate(w.DME, r.Header, now); {
	case problem != "":
		reply = refuse(http.StatusForbidden, problem)
	case remaining < 0:
		reply = refuse(http.StatusBadRequest, "Rate limit exceeded")
	case !s.Writes(r):
		reply = route(w, r)
	default:
		if err := s.Store.Update(func(w *world.World) error { reply = route(w, r); return nil }); err != nil {
			return tap.Broken(err)
		}
	}
	return reply.With("Date", now.UTC().Format(http.TimeFormat)).
		With("x-dnsme-requestId", uuid.NewString()).
		With("x-dnsme-requestLimit", strconv.Itoa(w.DME.Limit)).
		With("x-dnsme-requestsRemaining", strconv.Itoa(max(remaining, 0)))
}

// count notes a request, even one that fails, and returns how many more the window allows.
func (s *Server) count(account world.DME) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = slices.DeleteFunc(s.requests, func(t time.Time) bool { return time.Since(t) > account.Window })
	s.requests = append(s.requests, time.Now())
	return account.Limit - len(s.requests)
}

func (s *Server) authenticate(account world.DME, header http.Header, now time.Time) (problem string) {
	key, date, signature := header.Get("x-dnsme-apiKey"), header.Get("x-dnsme-requestDate"), header.Get("x-dnsme-hmac")
	mac := hmac.New(sha1.New, []byte(s.Secret))
	mac.Write([]byte(date))
	sent, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", date)
	switch {
	case key == "" || signature == "":
		return "Missing API key or HMAC"
	case world.Hash(key) != account.KeyHash:
		return "API key not found"
	case err != nil:
		return "Invalid request date header: " + date
	case now.Sub(sent).Abs() > maxSkew:
		return fmt.Sprintf("Request sent with date header too far out of sync.  Difference in times is %d, header value is %d",
			now.Sub(sent).Milliseconds(), sent.UnixMilli())
	case signature != hex.EncodeToString(mac.Sum(nil)):
		return "Unable to verify HMAC"
	}
	return ""
}

func route(w *world.World, r *http.Request) tap.Reply {
	rest, found := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/")+"/", base+"/")
	if !found {
		return tap.Page(http.StatusNotFound)
	}
	parts := append(strings.Split(rest, "/"), "", "")
	if parts[0] == "" && r.Method == http.MethodGet {
		var domains []domain
		for _, zone := range w.DME.Zones {
			domains = append(domains, toAPIDomain(zone))
		}
		return page(w, r, domains)
	}
	i := slices.IndexFunc(w.DME.Zones, func(z world.Zone) bool {
		return parts[0] == strconv.Itoa(z.ID) || parts[0] == "name" && r.URL.Query().Get("domainname") == z.Name
	})
	switch {
	case i >= 0 && parts[1] == "" && r.Method == http.MethodGet:
		return tap.JSON(http.StatusOK, toAPIDomain(w.DME.Zones[i]))
	case i >= 0 && parts[1] == "records":
		return records(w, r, w.DME.Zones[i], parts[2])
	}
	return tap.Page(http.StatusNotFound)
}

func refuse(status int, message string) tap.Reply {
	return tap.JSON(status, map[string][]string{"error": {message}})
}

// page returns one page of a list. The first is 0, and an empty list has one.
func page[T any](w *world.World, r *http.Request, all []T) tap.Reply {
	size := w.DME.PageSize
	if rows, _ := strconv.Atoi(r.URL.Query().Get("rows")); rows > 0 {
		size = min(size, rows)
	}
	n, _ := strconv.ParseUint(r.URL.Query().Get("page"), 10, 16)
	first := min(int(n)*size, len(all))
	return tap.JSON(http.StatusOK, map[string]any{
		"data": append([]T{}, all[first:min(first+size, len(all))]...),
		"page": n, "totalPages": max(1, (len(all)+size-1)/size), "totalRecords": len(all),
	})
}
