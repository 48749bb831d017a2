package dns

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Reply is what one server said of one record.
type Reply struct {
	Record Record
	Server string
	Asked  string // the record's name, or a random one under a wildcard
	Err    error  // the server is out of reach, so nothing is known

	Addrs     []netip.Addr
	Texts     []string // the values of TXT records
	NoData    bool     // the name exists, but has no record of the type
	Failed    bool     // the server could not find out
	Recursive bool     // it came from a resolver, not from a zone's own server

	wanted []string // all values of the record's set that were asked for together
}

func (r Reply) values() []string {
	values := slices.Clone(r.Texts)
	for _, addr := range r.Addrs {
		values = append(values, addr.String())
	}
	return values
}

// Right reports whether the reply has the record's value. An address may come
// only with the other wanted addresses of its name, a TXT value with any others.
func (r Reply) Right() bool {
	unwanted := func(value string) bool { return !slices.Contains(r.wanted, value) }
	found := r.values()
	return slices.Contains(found, r.Record.Value) && (r.Record.shared() || !slices.ContainsFunc(found, unwanted))
}

// Resolves reports whether the reply has any value.
func (r Reply) Resolves() bool { return len(r.Addrs)+len(r.Texts) > 0 }

// Found lists the values in the reply.
func (r Reply) Found() string { return strings.Join(r.values(), " and ") }

// Replies are the replies to one round of queries.
type Replies []Reply

// Where returns the replies for which keep is true.
func (rs Replies) Where(keep func(Reply) bool) Replies {
	return slices.DeleteFunc(slices.Clone(rs), func(r Reply) bool { return !keep(r) })
}

// Wrong returns the replies that came, and are not the record's value.
func (rs Replies) Wrong() Replies {
	return rs.Where(func(r Reply) bool { return r.Err == nil && !r.Right() })
}

// Unreached returns why nothing is known, or nil if any reply came.
func (rs Replies) Unreached() error {
	switch {
	case len(rs) == 0:
		return errors.New("there is no server to ask")
	case slices.ContainsFunc(rs, func(r Reply) bool { return r.Err == nil }):
		return nil
	}
	return rs[0].Err
}

// Records returns the records that were asked for, each once.
func (rs Replies) Records() []Record {
	var records []Record
	for _, r := range rs {
		if !slices.Contains(records, r.Record) {
			records = append(records, r.Record)
		}
	}
	return records
}

// String describes wrong replies, from the first server that gave any.
func (rs Replies) String() string {
	var missing, clauses []string
	for i, r := range rs {
		described := slices.ContainsFunc(rs[:i], func(earlier Reply) bool { return earlier.Record.SameSet(r.Record) })
		switch {
		case r.Server != rs[0].Server, described:
		case r.Resolves():
			clauses = append(clauses, fmt.Sprintf("%s answers %s with %s, not %s", r.Server, r.Record.Name, r.Found(), strings.Join(r.wanted, " and ")))
		case r.Record.Type == TXT:
			clauses = append(clauses, fmt.Sprintf("%s has no TXT record for %s", r.Server, r.Record.Name))
		default:
			missing = append(missing, r.Record.Name)
		}
	}
	if missing != nil {
		clauses = append(clauses, fmt.Sprintf("%s has no address for %s", rs[0].Server, strings.Join(missing, ", ")))
	}
	return strings.Join(clauses, "; ")
}

// Authoritative is for replies from a zone's own servers. Many firewalls redirect
// port 53 to their resolver, so a wrong reply from a resolver counts as no reply.
func (rs Replies) Authoritative() Replies {
	rs = slices.Clone(rs)
	for i, reply := range rs {
		if reply.Recursive && !reply.Right() {
			rs[i].Err = fmt.Errorf("a resolver on the way answers in place of %s", reply.Server)
		}
	}
	return rs
}
