package pihole

import (
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/dns"
)

// settings is the part of Pi-hole's configuration that holds records.
type settings struct {
	DNS struct {
		Hosts, CNAMERecords []string
		Port                uint16
	}
	Misc struct {
		Lines []string `json:"dnsmasq_lines"`
	}
}

func (s settings) rows() (rows []dns.Row) {
	for _, line := range slices.Concat(s.DNS.Hosts, s.Misc.Lines) {
		rows = append(rows, rowsOf(line)...)
	}
	for _, line := range s.DNS.CNAMERecords {
		name, rest, _ := strings.Cut(line, ",")
		target, _, _ := strings.Cut(rest, ",")
		rows = append(rows, dns.Row{Record: dns.Record{Name: dns.Canonical(name), Type: dns.CNAME, Value: dns.Canonical(target)}})
	}
	return rows
}

// rowsOf reads "ADDRESS NAME..." or "address=/DOMAIN.../ADDRESS". Any other line has no rows.
func rowsOf(line string) (rows []dns.Row) {
	line, _, _ = strings.Cut(line, "#")
	words, prefix := strings.Fields(line), ""
	if rest, wild := strings.CutPrefix(strings.TrimSpace(line), "address=/"); wild {
		words, prefix = strings.Split(rest, "/"), "*."
		slices.Reverse(words)
	}
	if len(words) < 2 {
		return nil
	}
	addr, err := netip.ParseAddr(words[0])
	if err != nil {
		return nil
	}
	for _, name := range words[1:] {
		if rows = append(rows, dns.Row{Record: dns.Address(prefix+dns.Canonical(name), addr)}); len(words) > 2 {
			rows[len(rows)-1].Fixed = "in a line with several names"
		}
	}
	return rows
}

func lineOf(r dns.Record) string {
	if domain, wild := r.Wildcard(); wild {
		return "address=/" + domain + "/" + r.Value
	}
	return r.Value + " " + r.Name
}

// replace returns the list with one record in place of another. Either may be zero. All other lines stay as they are.
func replace(list []string, old, now dns.Record) []string {
	edited, placed := []string{}, now.Name == ""
	for _, line := range list {
		switch rows := rowsOf(line); {
		case len(rows) != 1 || rows[0].Record != old:
			edited = append(edited, line)
		case !placed:
			if _, comment, has := strings.Cut(line, "#"); has {
				edited = append(edited, lineOf(now)+" #"+comment)
			} else {
				edited = append(edited, lineOf(now))
			}
			placed = true
		}
	}
	// Without a local line, queries for other types go upstream. Its comment marks it as snowiz's.
	localLine := func(r dns.Record) (string, bool) {
		domain, wild := r.Wildcard()
		return "local=/" + domain + "/ # snowiz", wild
	}
	if local, wild := localLine(old); wild && now.Name == "" {
		edited = slices.DeleteFunc(edited, func(line string) bool { return line == local })
	}
	if placed {
		return edited
	}
	if local, wild := localLine(now); wild && !slices.Contains(edited, local) {
		return append(edited, lineOf(now), local)
	}
	return append(edited, lineOf(now))
}
