package tap

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"
)

// Tap logs and disturbs the requests to every service.
type Tap struct {
	Log     string // requests.jsonl
	Latency time.Duration
	Points  *Points
}

// Entry is a line of the request log. It has no query, header or body, where secrets travel.
type Entry struct {
	Time    time.Time `json:"time"`
	Service string    `json:"service"`
	Method  string    `json:"method"`
	Path    string    `json:"path"`
	Status  int       `json:"status,omitempty"`
	Write   bool      `json:"write"`
}

// Handler serves a service under a name.
func (t *Tap) Handler(name string, service Service) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		point := t.Points.next(name + ":" + r.Method + ":" + r.URL.Path)
		t.Points.record(point)
		Sleep(r.Context(), t.Latency)
		switch t.Points.injection(point) {
		case injectError:
			t.log(name, r, Page(http.StatusInternalServerError), false).send(w, r)
		case injectDrop:
			t.log(name, r, Drop(), false).send(w, r)
		case injectHang:
			t.log(name, r, Reply{}, false)
			// The server notices that the client has left only once the body is read.
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			Drop().send(w, r)
		case injectLost:
			t.serve(name, point, service, r)
			Drop().send(w, r)
		default:
			t.serve(name, point, service, r).send(w, r)
		}
	})
}

func (t *Tap) serve(name, point string, service Service, r *http.Request) Reply {
	if !service.Writes(r) {
		return t.log(name, r, service.Serve(r), false)
	}
	t.Points.pass(before + point)
	defer t.Points.pass(after + point)
	reply := service.Serve(r)
	return t.log(name, r, reply, reply.Status < http.StatusBadRequest && !reply.NoChange)
}

func (t *Tap) log(name string, r *http.Request, reply Reply, wrote bool) Reply {
	line, err := json.Marshal(Entry{time.Now().UTC(), name, r.Method, r.URL.Path, reply.Status, wrote})
	if err == nil {
		err = AppendLine(t.Log, string(line))
	}
	if err != nil {
		return Broken(err)
	}
	return reply
}

// AppendLine adds a line to a file in one write, so that lines of several processes never mix.
func AppendLine(path, line string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(line + "\n")
	return err
}

// Sleep waits for d, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Message is Handler for a write that is not HTTP. Serve reports whether it changed anything, and
// is not called if the message is to fail. The result is whether to reply.
func (t *Tap) Message(name, method, path string, serve func() bool) bool {
	point := t.Points.next(name + ":" + method + ":" + path)
	t.Points.record(point)
	request, fault := &http.Request{Method: method, URL: &url.URL{Path: path}}, t.Points.injection(point)
	if fault == injectError || fault == injectDrop || fault == injectHang {
		t.log(name, request, Reply{}, false)
		return fault == injectError
	}
	t.Points.pass(before + point)
	defer t.Points.pass(after + point)
	t.log(name, request, Reply{}, serve())
	return fault != injectLost
}
