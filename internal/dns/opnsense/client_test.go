package opnsense

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(wire.Network{Dial: new(net.Dialer).DialContext, Timeout: time.Minute, Pause: time.Microsecond}, Config{URL: server.URL})
}

func TestRefusalsAreWordedAndNotRetried(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"host.domain: Required. Not valid.; host.server: Not an address.": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"result":"failed","validations":{"host.server":"Not an address.","host.domain":["Required.","Not valid."]}}`)
		},
		"it gave no reason": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"result":"failed"}`) },
		"HTTP 302":          func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?url=x", http.StatusFound) },
		"HTTP 404 Endpoint not found": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errorMessage":"Endpoint not found"}`, http.StatusNotFound)
		},
	} {
		_, err := serve(t, handler).Create(t.Context(), dns.Record{Name: "api.sno.lab.example", Type: dns.A}, "id")
		if err == nil || !strings.Contains(err.Error(), want) || engine.IsTransient(err) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestListJoinsNamesAndAliases(t *testing.T) {
	replies := map[string]string{
		"searchHostOverride": `{"uuid":"1","enabled":"1","hostname":"","domain":"Lab.Example","rr":"AAAA (IPv6 address)","server":"2001:DB8:0::1"},
			{"uuid":"2","enabled":"1","hostname":"www","domain":"","rr":"AAAA","isAlias":true,"_children":[]}`,
		"searchHostAlias": `{"uuid":"2","enabled":"1","hostname":"www","domain":"","host":"1"}`,
	}
	rows, err := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"rows":[%s]}`, replies[path.Base(r.URL.Path)])
	}).List(t.Context())
	want := []dns.Row{
		{Record: dns.Record{Name: "lab.example", Type: dns.AAAA, Value: "2001:db8::1"}, ID: "1", Caution: "its aliases go with it", Aliased: true},
		{Record: dns.Record{Name: "www.lab.example", Type: dns.AAAA, Value: "2001:db8::1"}, ID: "2", Fixed: "an alias of lab.example"},
	}
	if err != nil || !slices.Equal(rows, want) {
		t.Errorf("got %+v, %v", rows, err)
	}
}

func TestNameInACloserZoneDoesNotClashWithAWildcard(t *testing.T) {
	wildcard := dns.Record{Name: "*.apps.sno.lab.example", Type: dns.A, Value: "192.0.2.50"}
	console := dns.Record{Name: "console.apps.sno.lab.example", Type: dns.A, Value: "192.0.2.99"}
	for _, c := range []struct {
		zones   []zone
		clashes int
	}{
		{[]zone{{console.Name, "static"}}, 0},
		{[]zone{{console.Name, "transparent"}}, 1},
		{[]zone{{console.Name, "transparent"}, {"apps.sno.lab.example", redirect}}, 0},
	} {
		if got := (Snapshot{Served: []dns.Record{console}, zones: c.zones}).Clashes([]dns.Record{wildcard}, nil); len(got) != c.clashes {
			t.Errorf("with %v: %v", c.zones, got)
		}
	}
}
