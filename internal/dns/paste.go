package dns

import (
	"fmt"
	"strings"
)

// Formats lists the forms in which Paste writes records.
func Formats() []string { return []string{"zone", "dnsmasq", "unbound", "adguard"} }

// Paste writes address records for a server's configuration, in one of the Formats.
func Paste(format string, records []Record) string {
	var b strings.Builder
	b.WriteString(map[string]string{"unbound": "server:\n", "adguard": "# Under filtering in AdGuardHome.yaml, or one by one under Filters > DNS rewrites.\nrewrites:\n"}[format])
	for _, r := range records {
		switch domain, wild := r.Wildcard(); {
		case format == "dnsmasq" && wild:
			// Without the second line, queries for other types go upstream.
			fmt.Fprintf(&b, "address=/%s/%s\nlocal=/%[1]s/\n", domain, r.Value)
		case format == "dnsmasq":
			fmt.Fprintf(&b, "host-record=%s,%s\n", r.Name, r.Value)
		case format == "unbound":
			if wild {
				fmt.Fprintf(&b, "  local-zone: \"%s.\" redirect\n", domain)
			}
			fmt.Fprintf(&b, "  local-data: \"%s. IN %s %s\"\n", domain, r.Type, r.Value)
		case format == "adguard":
			fmt.Fprintf(&b, "  - {domain: %q, answer: %q, enabled: true}\n", r.Name, r.Value)
		default:
			fmt.Fprintln(&b, r)
		}
	}
	return b.String()
}
