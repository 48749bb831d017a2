package lab

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const loopback = "127.0.0.1:0"

// runningServer is a server that listens on loopback.
type runningServer struct {
	addr  net.Addr
	serve func() // returns after stop
	stop  func() error
}

// starter makes an endpoint's server.
type starter func() (runningServer, error)

// servers starts each endpoint's server when it is first dialled.
type servers struct {
	mu            sync.Mutex
	runningServer map[endpoint]runningServer
	closed        bool
	group         sync.WaitGroup
}

func (s *servers) at(e endpoint, start starter) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", net.ErrClosed
	}
	if _, found := s.runningServer[e]; !found {
		server, err := start()
		if err != nil {
			return "", err
		}
		if s.runningServer == nil {
			s.runningServer = map[endpoint]runningServer{}
		}
		s.runningServer[e] = server
		s.group.Go(server.serve)
	}
	return s.runningServer[e].addr.String(), nil
}

func (s *servers) close() error {
	s.mu.Lock()
	all := s.runningServer
	s.runningServer, s.closed = nil, true
	s.mu.Unlock()
	var errs []error
	for _, server := range all {
		errs = append(errs, server.stop())
	}
	s.group.Wait()
	return errors.Join(errs...)
}

// startHTTP serves HTTP/1.1, over TLS if there is a configuration.
func startHTTP(handler http.Handler, config *tls.Config) (runningServer, error) {
	listener, err := net.Listen("tcp", loopback)
	if err != nil {
		return runningServer{}, err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	// Close does not wait for handlers, and one may be about to write to the lab's folder.
	var requests sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.TryRLock() {
				defer requests.RUnlock()
				handler.ServeHTTP(w, r)
			}
		}),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // a refused handshake is the client's to report
	}
	return runningServer{listener.Addr(), func() { _ = server.Serve(listener); requests.Lock() }, server.Close}, nil
}

func startDNS(network string, tsig map[string]string, handler dns.HandlerFunc) (runningServer, error) {
	server := &dns.Server{Handler: handler, TsigSecret: tsig, MsgAcceptFunc: func(dns.Header) dns.MsgAcceptAction { return dns.MsgAccept }} // by default it takes no update
	serve := func() { _ = server.ActivateAndServe() }
	if network == "udp" {
		conn, err := net.ListenPacket(network, loopback)
		if err != nil {
			return runningServer{}, err
		}
		server.PacketConn = conn
		return runningServer{conn.LocalAddr(), serve, conn.Close}, nil
	}
	listener, err := net.Listen(network, loopback)
	if err != nil {
		return runningServer{}, err
	}
	server.Listener = listener
	return runningServer{listener.Addr(), serve, listener.Close}, nil
}

// startSSH greets as sshd does, and hangs up.
func startSSH() (runningServer, error) {
	listener, err := net.Listen("tcp", loopback)
	if err != nil {
		return runningServer{}, err
	}
	return runningServer{listener.Addr(), func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "SSH-2.0-OpenSSH_9.9\r\n")
			_ = conn.Close()
		}
	}, listener.Close}, nil
}
