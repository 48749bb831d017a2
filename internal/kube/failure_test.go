package kube

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

func TestWhichFailuresAreAnOutage(t *testing.T) {
	_, config := apiServer(t, func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		w.WriteHeader(code)
	})
	for _, c := range []struct {
		name, path                    string
		dial                          error
		heard, outage, requestFailure bool
	}{
		{name: "the API restarts", dial: syscall.ECONNREFUSED, outage: true, requestFailure: true},
		{name: "the API is not ready", path: "/503", outage: true, requestFailure: true},
		{name: "the node reboots during the run", dial: syscall.EHOSTUNREACH, heard: true, outage: true, requestFailure: true},
		{name: "the node is off", dial: syscall.EHOSTUNREACH, requestFailure: true},
		{name: "the certificate is refused", path: "/401", heard: true, requestFailure: true},
		{name: "the request is forbidden", path: "/403", heard: true, requestFailure: true},
		{name: "the object is missing", path: "/404", heard: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var contact Contact
			ask := func(network wire.Network, path string) error {
				client, err := Connect(network, encode(t, config))
				if err != nil {
					t.Fatal(err)
				}
				client.RideOut(&contact, time.Hour)
				_, err = client.Raw(t.Context(), path)
				return err
			}
			network := wire.System()
			if c.heard {
				if err := ask(network, "/200"); err != nil {
					t.Fatal(err)
				}
			}
			if c.dial != nil {
				network.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, c.dial }
			}
			if err := ask(network, c.path); err == nil || engine.IsOutage(err) != c.outage || RequestFailed(err) != c.requestFailure {
				t.Errorf("%v: outage %t, failed request %t", err, engine.IsOutage(err), RequestFailed(err))
			}
		})
	}
}
