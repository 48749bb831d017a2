package dme

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

var namePattern = regexp.MustCompile(`^((\*|[\w-]+)(\.[\w-]+)*)?$`)

type domain struct {
	ID              int          `json:"id"`
	Name            string       `json:"name"`
	NameServers     []nameServer `json:"nameServers"`
	Delegates       []string     `json:"delegateNameServers"`
	Vanity          []nameServer `json:"vanityNameServers,omitempty"`
	GTDEnabled      bool         `json:"gtdEnabled"`
	PendingActionID int          `json:"pendingActionId"`
}

type nameServer struct {
	FQDN string `json:"fqdn"`
	IPv4 string `json:"ipv4,omitempty"`
}

type record struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	Type        string `json:"type"`
	Value       string `json:"value"`
	TTL         int    `json:"ttl"`
	GTDLocation string `json:"gtdLocation"`
	Source      int    `json:"source"`
	SourceID    int    `json:"sourceId"`
	Failover    bool   `json:"failover"`
	Monitor     bool   `json:"monitor"`
	Failed      bool   `json:"failed"`
	DynamicDNS  bool   `json:"dynamicDns"`
	HardLink    bool   `json:"hardLink"`
}

func toAPIDomain(zone world.Zone) domain {
	d := domain{ID: zone.ID, Name: zone.Name}
	for _, ns := range world.NameServers() {
		d.NameServers = append(d.NameServers, nameServer{ns.Name, ns.Addr})
		d.Delegates = append(d.Delegates, ns.Name+".")
	}
	if zone.Vanity != nil {
		d.Delegates = nil
	}
	for _, name := range zone.Vanity {
		d.Vanity, d.Delegates = append(d.Vanity, nameServer{FQDN: name}), append(d.Delegates, name+".")
	}
	if zone.Elsewhere {
		d.Delegates = []string{"ns1.registrar.example.", "ns2.registrar.example."}
	}
	return d
}

func toAPIRecord(zone world.Zone, r *world.Record) record {
	id, _ := strconv.Atoi(r.ID)
	return record{
		ID: id, Name: r.Host, Type: r.Type, Value: r.Value, TTL: r.TTL, GTDLocation: "DEFAULT", Source: 1, SourceID: zone.ID,
		Failover: r.Failover, Monitor: r.Monitor, DynamicDNS: r.DynamicDNS,
	}
}

func records(w *world.World, r *http.Request, zone world.Zone, id string) tap.Reply {
	saved := w.Record(world.Public, id)
	switch {
	case id == "" && r.Method == http.MethodGet:
		return list(w, r, zone)
	case id == "" && r.Method == http.MethodPost:
		saved = &world.Record{Kind: world.Public, ID: strconv.Itoa(w.DME.NextID), Domain: zone.Name}
		if refusal, ok := setFromRequest(w, r, saved); !ok {
			return refusal
		}
		w.DME.NextID++
		w.Records = append(w.Records, saved)
		return tap.JSON(http.StatusCreated, toAPIRecord(zone, saved)).
			With("Location", fmt.Sprintf("http://%s%s/%d/records/%s", world.DMEName, base, zone.ID, saved.ID))
	case saved == nil || saved.Domain != zone.Name:
		return tap.Page(http.StatusNotFound)
	case r.Method == http.MethodPut:
		if refusal, ok := setFromRequest(w, r, saved); !ok {
			return refusal
		}
	case r.Method == http.MethodDelete:
		w.Records = slices.DeleteFunc(w.Records, func(other *world.Record) bool { return other == saved })
	default:
		return tap.Page(http.StatusMethodNotAllowed)
	}
	return tap.Reply{Status: http.StatusOK}
}

func list(w *world.World, r *http.Request, zone world.Zone) tap.Reply {
	query := r.URL.Query()
	var found []record
	for _, saved := range w.Records {
		// Whether the real filter matches partly is unknown, so a client must cope if it does.
		if saved.Kind == world.Public && saved.Domain == zone.Name && strings.Contains(saved.Host, query.Get("recordName")) &&
			(!query.Has("type") || saved.Type == query.Get("type")) {
			found = append(found, toAPIRecord(zone, saved))
		}
	}
	return page(w, r, found)
}

// setFromRequest replaces a record's content with the request's, unless it refuses.
func setFromRequest(w *world.World, r *http.Request, saved *world.Record) (refusal tap.Reply, ok bool) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return tap.Page(http.StatusUnsupportedMediaType), false
	}
	var sent record
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return tap.Page(http.StatusBadRequest), false
	}
	if sent.Type == "TXT" {
		sent.Value = `"` + strings.Trim(sent.Value, `"`) + `"`
	}
	if problem := check(w, saved, sent, r.Method == http.MethodPut); problem != "" {
		return refuse(http.StatusBadRequest, problem), false
	}
	saved.Host, saved.Type, saved.Value, saved.TTL = sent.Name, sent.Type, sent.Value, sent.TTL
	saved.Failover, saved.Monitor, saved.DynamicDNS = sent.Failover, sent.Monitor, sent.DynamicDNS
	return tap.Reply{}, true
}

func check(w *world.World, saved *world.Record, sent record, update bool) (problem string) {
	addr, _ := netip.ParseAddr(sent.Value)
	switch {
	case update && strconv.Itoa(sent.ID) != saved.ID:
		return "Record ID must match the ID in the URL."
	case !slices.Contains([]string{"A", "AAAA", "ANAME", "CNAME", "HTTPRED", "MX", "NS", "TXT"}, sent.Type):
		return "Invalid record type."
	case !namePattern.MatchString(sent.Name):
		return "Invalid record name."
	case sent.Value == "" || sent.Type == "A" && !addr.Is4() || sent.Type == "AAAA" && !addr.Is6():
		return "Invalid record value."
	case sent.TTL <= 0:
		return "Invalid TTL."
	}
	for _, other := range w.Records {
		switch {
		case other == saved || other.Kind != world.Public || other.Domain != saved.Domain || !strings.EqualFold(other.Host, sent.Name):
		case other.Type == sent.Type && other.Value == sent.Value:
			return fmt.Sprintf("Record with this type (%s), name (%s), and value (%s) already exists.", sent.Type, sent.Name, sent.Value)
		case other.Type == "CNAME" || sent.Type == "CNAME":
			return "A CNAME record cannot share its name with another record."
		}
	}
	return ""
}
