package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/websocket"
	"k8s.io/client-go/rest"
)

// handshakeLimit ends the wait on a port that does not speak TLS and stays silent.
const handshakeLimit = 5 * time.Second

// ServedCertificate returns the certificate that a pod shows on a port, or nil if it
// shows none. It makes a TLS handshake through a port-forward, since the workstation has
// no route to pods, and sends no request.
func (c *Client) ServedCertificate(ctx context.Context, b Backend, serverName string) (cert *x509.Certificate, err error) {
	err = c.call(ctx, fmt.Sprintf("forward port %d of the pod %s/%s", b.Port, b.Namespace, b.Pod), func(ctx context.Context) error {
		conn, err := c.forward(ctx, b)
		if err != nil {
			return err
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
		defer cancel()
		// The handshake may still fail after the certificate is seen, for want of a client's.
		_ = tls.Client(conn, &tls.Config{
			ServerName:         serverName,
			InsecureSkipVerify: true, // the caller judges the certificate
			VerifyConnection: func(s tls.ConnectionState) error {
				cert = s.PeerCertificates[0]
				return nil
			},
		}).HandshakeContext(ctx)
		return nil
	})
	return cert, err
}

// forward opens a port-forward over a WebSocket. client-go's forwarder is not
// used: it listens on a local port, its WebSocket transport ignores our dialer,
// and it links all the core API types.
func (c *Client) forward(ctx context.Context, b Backend) (net.Conn, error) {
	trust, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, err
	}
	if c.UsesInternalName() {
		trust.ServerName = c.internal.name
	}
	target := c.rest.Get().AbsPath("/api/v1/namespaces", b.Namespace, "pods", b.Pod, "portforward").Param("ports", strconv.Itoa(b.Port)).URL()
	target.Scheme = "wss"
	header := http.Header{"User-Agent": {c.config.UserAgent}}
	if c.config.BearerToken != "" {
		header.Set("Authorization", "Bearer "+c.config.BearerToken)
	}
	dialer := websocket.Dialer{NetDialContext: c.net.Dial, TLSClientConfig: trust, Subprotocols: []string{"v4.channel.k8s.io"}}
	socket, response, err := dialer.DialContext(ctx, target.String(), header)
	if response != nil {
		_ = response.Body.Close()
		if err != nil {
			err = fmt.Errorf("the API server answered %s", response.Status)
		}
	}
	if err != nil {
		return nil, err
	}
	return &tunnel{Conn: socket.NetConn(), socket: socket, skip: portPrefix}, nil
}

// Each message starts with its channel's number. Each channel starts with the port's.
const (
	dataChannel = 0
	portPrefix  = 2
)

// tunnel is the data channel of a port-forward.
type tunnel struct {
	net.Conn
	socket *websocket.Conn
	unread []byte
	skip   int
}

func (t *tunnel) Read(p []byte) (int, error) {
	for len(t.unread) == 0 {
		_, message, err := t.socket.ReadMessage()
		if err != nil {
			return 0, err
		}
		if len(message) > 0 && message[0] == dataChannel {
			skipped := min(t.skip, len(message)-1)
			t.unread, t.skip = message[1+skipped:], t.skip-skipped
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *tunnel) Write(p []byte) (int, error) {
	if err := t.socket.WriteMessage(websocket.BinaryMessage, append([]byte{dataChannel}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}
