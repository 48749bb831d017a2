package dns

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	miekg "github.com/miekg/dns"

	"snowiz/internal/wire"
)

// Port is where a resolver listens.
const Port = 53

// Querier makes real queries.
type Querier struct {
	Net     wire.Network
	Timeout time.Duration // for each of a query's two tries
}

// Ask asks each server for each record, all at once. A wildcard is asked for
// through a random name, which no cache holds and no other record shadows.
func (q Querier) Ask(ctx context.Context, servers []netip.AddrPort, records []Record) Replies {
	replies := make(Replies, len(servers)*len(records))
	var wg sync.WaitGroup
	for i := range replies {
		server, record := servers[i/len(records)], records[i%len(records)]
		wg.Go(func() {
			replies[i] = q.ask(ctx, server, record)
			replies[i].wanted = Values(records, record)
		})
	}
	wg.Wait()
	return replies
}

// AskWorkstation looks address records up as the user's own programs would.
func (q Querier) AskWorkstation(ctx context.Context, records []Record) Replies {
	ctx, cancel := context.WithTimeout(ctx, 2*q.Timeout)
	defer cancel()
	replies := make(Replies, len(records))
	var wg sync.WaitGroup
	for i, record := range records {
		wg.Go(func() {
			reply := Reply{Record: record, Server: "this workstation's resolver", Asked: queryName(record), wanted: Values(records, record)}
			name := reply.Asked
			if name != record.Name {
				name += "." // or a wildcard under one of the workstation's search domains would answer
			}
			addrs, err := q.Net.LookupHost(ctx, name)
			if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
				reply.Err = err
			}
			for _, addr := range addrs {
				if Address("", addr).Type == record.Type {
					reply.Addrs = append(reply.Addrs, addr)
				}
			}
			replies[i] = reply
		})
	}
	wg.Wait()
	return replies
}

// queryName returns the name to ask for: the record's own, or a random one under a wildcard.
func queryName(r Record) string {
	if domain, ok := r.Wildcard(); ok {
		return "snowiz-" + strings.ToLower(rand.Text()[:8]) + "." + domain
	}
	return r.Name
}

func (q Querier) ask(ctx context.Context, server netip.AddrPort, record Record) Reply {
	reply := Reply{Record: record, Server: server.String(), Asked: queryName(record)}
	if server.Port() == Port {
		reply.Server = server.Addr().String()
	}
	question := new(miekg.Msg).SetQuestion(miekg.Fqdn(reply.Asked), miekg.StringToType[record.Type])
	answer, err := q.exchange(ctx, "udp", server, question)
	if err != nil && ctx.Err() == nil {
		answer, err = q.exchange(ctx, "udp", server, question)
	}
	if err == nil && answer.Truncated {
		answer, err = q.exchange(ctx, "tcp", server, question)
	}
	switch {
	case err != nil:
		reply.Err = fmt.Errorf("%s does not answer DNS queries from this workstation", reply.Server)
		return reply
	case answer.Rcode == miekg.RcodeRefused:
		reply.Err = fmt.Errorf("%s refuses DNS queries from this workstation", reply.Server)
		return reply
	}
	for _, rr := range answer.Answer {
		switch rr := rr.(type) {
		case *miekg.A:
			addr, _ := netip.AddrFromSlice(rr.A)
			reply.Addrs = append(reply.Addrs, addr.Unmap())
		case *miekg.AAAA:
			addr, _ := netip.AddrFromSlice(rr.AAAA)
			reply.Addrs = append(reply.Addrs, addr)
		case *miekg.TXT:
			reply.Texts = append(reply.Texts, quote(rr.Txt))
		}
	}
	reply.NoData = answer.Rcode == miekg.RcodeSuccess && !reply.Resolves()
	reply.Failed = answer.Rcode != miekg.RcodeSuccess && answer.Rcode != miekg.RcodeNameError
	// A server may hold the zone and recurse too. Only the holder denies a name with authority and the zone's SOA.
	reply.Recursive = answer.RecursionAvailable && (!answer.Authoritative || len(answer.Answer) > 0 || len(answer.Ns) == 0)
	return reply
}

func (q Querier) exchange(ctx context.Context, network string, server netip.AddrPort, question *miekg.Msg) (*miekg.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, q.Timeout)
	defer cancel()
	conn, err := q.Net.Dial(ctx, network, server.String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The library honours a context's deadline, but not its cancellation.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	client := miekg.Client{Timeout: q.Timeout}
	answer, _, err := client.ExchangeWithConnContext(ctx, question, &miekg.Conn{Conn: conn})
	return answer, err
}
