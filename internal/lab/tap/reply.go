// Package tap owns what lies between a client and a simulator: the request log,
// the shaping of links, and the points at which a test kills or disturbs a run.
package tap

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Service is a simulated HTTP server.
type Service interface {
	// Writes reports whether the request, if it succeeds, changes the world.
	Writes(*http.Request) bool
	Serve(*http.Request) Reply
}

// Reply is a response that has not been sent, so that it can still be lost.
type Reply struct {
	Status int
	Reason string // the status line's own text; the connection closes after it
	Header http.Header
	Body   []byte
	Stream http.HandlerFunc // if set, it writes the response
	// NoChange marks a write that changed nothing, although its status is one of success.
	NoChange bool
}

// JSON returns a reply that holds value.
func JSON(status int, value any) Reply {
	body, err := json.Marshal(value)
	if err != nil {
		return Broken(err)
	}
	return Text(status, "application/json", string(body))
}

// Text returns a reply of the given media type.
func Text(status int, mediaType, body string) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {mediaType}}, Body: []byte(body)}
}

// Page returns a web server's own page for a status.
func Page(status int) Reply {
	title := fmt.Sprintf("%d %s", status, http.StatusText(status))
	return Text(status, "text/html", "<html>\r\n<head><title>"+title+"</title></head>\r\n<body>\r\n<center><h1>"+title+
		"</h1></center>\r\n<hr><center>nginx</center>\r\n</body>\r\n</html>\r\n")
}

// Redirect sends the client elsewhere.
func Redirect(location string) Reply {
	return Reply{Status: http.StatusFound, Header: http.Header{"Location": {location}}}
}

// Drop returns the reply of a server that went away.
func Drop() Reply {
	return Reply{NoChange: true, Stream: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}
}

// Broken reports a failure of the lab itself.
func Broken(err error) Reply {
	return Text(http.StatusInternalServerError, "text/plain", "demo lab: "+err.Error())
}

// With returns the reply with one more header.
func (r Reply) With(name, value string) Reply {
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set(name, value)
	return r
}

func (r Reply) send(w http.ResponseWriter, request *http.Request) {
	maps.Copy(w.Header(), r.Header)
	if r.Stream != nil {
		r.Stream(w, request)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(r.Body)))
	if r.Reason == "" {
		w.WriteHeader(r.Status)
		_, _ = w.Write(r.Body)
		return
	}
	// net/http cannot send a reason phrase of our own.
	header := w.Header()
	conn, out, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer conn.Close()
	header.Set("Connection", "close")
	if header.Get("Date") == "" {
		header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	reason, _, _ := strings.Cut(strings.ReplaceAll(r.Reason, "\r", "\n"), "\n")
	fmt.Fprintf(out, "HTTP/1.1 %d %s\r\n", r.Status, reason)
	_ = header.Write(out)
	fmt.Fprintf(out, "\r\n%s", r.Body)
	_ = out.Flush()
}
