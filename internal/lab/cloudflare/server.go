// Package cloudflare simulates Cloudflare's API for zones and their records.
package cloudflare

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

type object = map[string]any

// Server is the API.
type Server struct{ Store *world.Store }

// Writes implements tap.Service.
func (Server) Writes(r *http.Request) bool { return r.Method != http.MethodGet }

func refuse(status, code int, message string) tap.Reply {
	return tap.JSON(status, object{"success": false, "errors": []object{{"code": code, "message": message}}, "result": nil})
}

func succeed(result any, info object) tap.Reply {
	return tap.JSON(http.StatusOK, object{"success": true, "errors": []object{}, "result": result, "result_info": info})
}

func zoneID(zone string) string { return world.Hash(zone)[:32] }

// Serve implements tap.Service.
func (s Server) Serve(r *http.Request) (reply tap.Reply) {
	w, err := s.Store.Read()
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case err != nil:
	case w.Cloudflare.Limited:
		return refuse(http.StatusTooManyRequests, 971, "Please wait and consider throttling your request speed")
	case world.Hash(token) != w.Cloudflare.TokenHash, s.Writes(r) && w.Cloudflare.ReadOnly:
		return refuse(http.StatusForbidden, 10000, "Authentication error")
	case !s.Writes(r):
		return route(w, r)
	default:
		err = s.Store.Update(func(w *world.World) error { reply = route(w, r); return nil })
	}
	if err != nil {
		return tap.Broken(err)
	}
	return reply
}

func route(w *world.World, r *http.Request) tap.Reply {
	zones, parts := world.Zones(world.Cloudflare), strings.Split(strings.TrimPrefix(r.URL.Path, "/client/v4/")+"///", "/")
	if r.URL.Path == "/client/v4/zones" && r.Method == http.MethodGet {
		found := []object{}
		if name := r.URL.Query().Get("name"); slices.Contains(zones, name) {
			status, servers := "pending", world.Servers(world.Cloudflare)
			if w.DelegatedTo(name) == world.Cloudflare {
				status = "active"
			}
			found = append(found, object{"id": zoneID(name), "name": name, "status": status, "name_servers": []string{servers[0].Name, servers[1].Name}})
		}
		return succeed(found, object{"page": 1, "total_pages": 1})
	}
	i := slices.IndexFunc(zones, func(zone string) bool { return zoneID(zone) == parts[1] })
	if i < 0 || parts[0] != "zones" || parts[2] != "dns_records" {
		return refuse(http.StatusBadRequest, 7003, "Could not route to "+r.URL.Path)
	}
	record := w.Record(world.Cloudflare, parts[3])
	switch {
	case parts[3] == "" && r.Method == http.MethodGet:
		return list(w, zones[i], r)
	case parts[3] == "" && r.Method == http.MethodPost:
		return save(w, &world.Record{Kind: world.Cloudflare, ID: strings.ReplaceAll(uuid.NewString(), "-", ""), Domain: zones[i], TTL: 1}, r)
	case record == nil || record.Domain != zones[i]:
		return refuse(http.StatusNotFound, 81044, "Record does not exist.")
	case r.Method == http.MethodPatch:
		return save(w, record, r)
	case r.Method == http.MethodDelete:
		w.Records = slices.DeleteFunc(w.Records, func(other *world.Record) bool { return other == record })
		return succeed(object{"id": record.ID}, nil)
	}
	return refuse(http.StatusMethodNotAllowed, 10405, "Method not allowed")
}

type fields struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Name    string `json:"name"`
	Content string `json:"content"`
	TTL     int    `json:"ttl"`
	Proxied bool   `json:"proxied"`
	Comment string `json:"comment"`
}

func fieldsOf(r *world.Record) fields {
	return fields{r.ID, r.Type, r.Name(), r.Value, r.TTL, r.Proxied, r.Description}
}

func list(w *world.World, zone string, r *http.Request) tap.Reply {
	all := []fields{}
	for _, record := range w.Records {
		if record.Kind == world.Cloudflare && record.Domain == zone {
			all = append(all, fieldsOf(record))
		}
	}
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
	page, size = max(page, 1), min(max(size, 1), 100)
	return succeed(all[min((page-1)*size, len(all)):min(page*size, len(all))], object{"page": page, "per_page": size, "total_pages": (len(all) + size - 1) / size})
}

// save creates or patches a record. What the request leaves out stays.
func save(w *world.World, record *world.Record, r *http.Request) tap.Reply {
	f := fieldsOf(record)
	err := json.NewDecoder(r.Body).Decode(&f)
	host, inZone := strings.CutSuffix("."+strings.ToLower(f.Name), "."+record.Domain)
	addr, _ := netip.ParseAddr(f.Content)
	switch {
	case err != nil || !inZone || f.Content == "" || f.Type == "A" && !addr.Is4() || f.Type == "AAAA" && !addr.Is6():
		return refuse(http.StatusBadRequest, 9000, "DNS record is invalid.")
	case f.TTL != 1 && (f.TTL < 60 || f.TTL > 86400):
		return refuse(http.StatusBadRequest, 9021, "TTL must be between 60 and 86400 seconds, or 1 for Automatic.")
	case len(f.Comment) > 100:
		return refuse(http.StatusBadRequest, 9313, "The comment is too long.")
	}
	for _, other := range w.Records {
		switch {
		case other == record || other.Kind != world.Cloudflare || other.Name() != f.Name:
		case other.Type == f.Type && other.Value == f.Content:
			return refuse(http.StatusBadRequest, 81058, "An identical record already exists.")
		case other.Type == "CNAME":
			return refuse(http.StatusBadRequest, 81054, "A CNAME record with that host already exists.")
		}
	}
	record.Host, record.Type, record.Value, record.TTL, record.Proxied, record.Description = strings.TrimPrefix(host, "."), f.Type, f.Content, f.TTL, f.Proxied, f.Comment
	if f.Proxied {
		record.TTL = 1
	}
	if r.Method == http.MethodPost {
		w.Records = append(w.Records, record)
	}
	return succeed(fieldsOf(record), nil)
}
