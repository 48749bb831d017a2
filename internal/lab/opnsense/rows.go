package opnsense

import (
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

var (
	hostPattern   = regexp.MustCompile(`^(\*|[\w-]+(\.[\w-]+)*)?$`)
	domainPattern = regexp.MustCompile(`^(?i)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	uuidPattern   = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func bodyKey(kind world.RecordKind) string {
	if kind == world.Forward {
		return "dot"
	}
	return "host"
}

func newRecord(kind world.RecordKind, id string) *world.Record {
	if kind == world.Override {
		return &world.Record{Kind: kind, ID: id, Type: "A"}
	}
	return &world.Record{Kind: kind, ID: id}
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

func recordTypes(o world.OPNsense) []string {
	if world.Version(o.Version).AtLeast(25, 7, 11) {
		return []string{"A", "AAAA", "MX", "TXT"}
	}
	return []string{"A", "AAAA", "MX"}
}

// fields returns a record under the names that this version's model has.
func fields(o world.OPNsense, r *world.Record) map[string]string {
	f := map[string]string{"enabled": flag(!r.Disabled), "domain": r.Domain, "description": r.Description}
	switch r.Kind {
	case world.Forward:
		f["type"], f["server"], f["port"] = "forward", r.Value, r.Port
	case world.Alias:
		f["hostname"], f["host"] = r.Host, r.Parent
	default:
		f["hostname"], f["rr"], f["server"], f["mxprio"], f["mx"] = r.Host, r.Type, r.Value, "", ""
		switch r.Type {
		case "MX":
			f["server"] = ""
			f["mxprio"], f["mx"], _ = strings.Cut(r.Value, " ")
		case "TXT":
			f["server"], f["txtdata"] = "", strings.Trim(r.Value, `"`)
		}
		if world.Version(o.Version).AtLeast(25, 1, 5) {
			f["ttl"] = ""
			if r.TTL > 0 {
				f["ttl"] = strconv.Itoa(r.TTL)
			}
		}
		if world.Version(o.Version).AtLeast(26, 1, 3) {
			f["addptr"] = flag(!r.NoPTR)
		}
	}
	return f
}

// save adds or changes a row. Adding never looks for a duplicate, and setting an unused UUID creates it.
func save(w *world.World, c call, kind world.RecordKind) tap.Reply {
	sent, wrapped := c.body[bodyKey(kind)].(object)
	result := object{"result": "saved"}
	if strings.HasPrefix(c.action, "settings/add") {
		c.uuid = uuid.NewString()
		result["uuid"] = c.uuid
	}
	r := w.Record(kind, c.uuid)
	isNew := r == nil
	if !wrapped || !uuidPattern.MatchString(c.uuid) || isNew && result["uuid"] == nil && !world.Version(w.OPNsense.Version).AtLeast(24, 1) {
		return failed(object{"result": "failed"})
	}
	if isNew {
		r = newRecord(kind, c.uuid)
	}
	f := fields(w.OPNsense, r)
	for key := range f {
		switch value := sent[key].(type) {
		case nil:
		case object, []any:
			return serverError("Unexpected error, check log for details")
		default:
			f[key] = fmt.Sprint(value)
		}
	}
	if problems := validate(w.OPNsense, kind, f); len(problems) > 0 {
		return failed(object{"result": "failed", "validations": problems})
	}
	before := *r
	r.Disabled, r.NoPTR = f["enabled"] == "0", f["addptr"] == "0"
	r.Host, r.Domain, r.Type, r.Value, r.Port, r.Description = f["hostname"], f["domain"], f["rr"], f["server"], f["port"], f["description"]
	r.TTL, _ = strconv.Atoi(f["ttl"])
	switch r.Type {
	case "MX":
		r.Value = f["mxprio"] + " " + f["mx"]
	case "TXT":
		r.Value = strconv.Quote(f["txtdata"])
	}
	if isNew {
		w.Records = append(w.Records, r)
	}
	reply := tap.JSON(http.StatusOK, result)
	reply.NoChange = *r == before // OPNsense saves its configuration only if that differs
	return reply
}

func validate(o world.OPNsense, kind world.RecordKind, f map[string]string) object {
	problems := object{}
	check := func(key string, ok bool, message any) {
		if _, known := f[key]; known && !ok {
			problems[bodyKey(kind)+"."+key] = message
		}
	}
	host := f["hostname"]
	if !world.Version(o.Version).AtLeast(26, 7) {
		host = strings.TrimSuffix(host, ".") // accepted, and then Unbound does not start
	}
	_, addrErr := netip.ParseAddr(f["server"])
	for _, key := range []string{"enabled", "addptr"} {
		check(key, f[key] == "0" || f[key] == "1", "Value should be a boolean (0,1).")
	}
	for _, key := range []string{"ttl", "port"} {
		_, err := strconv.ParseUint(f[key], 10, 31)
		check(key, f[key] == "" || err == nil, "Invalid integer value.")
	}
	check("hostname", hostPattern.MatchString(host), "A valid hostname must be specified.")
	check("domain", f["domain"] == "" || domainPattern.MatchString(f["domain"]), "A valid domain must be specified.")
	check("domain", f["domain"] != "" || kind == world.Forward, []string{"A value is required.", "A valid domain must be specified."})
	check("rr", slices.Contains(recordTypes(o), f["rr"]), "Option not in list.")
	check("server", f["server"] == "" || addrErr == nil, "A valid IP address must be specified.")
	check("server", f["server"] != "" || f["rr"] == "MX" || f["rr"] == "TXT", "The field IP address is required.")
	check("description", len([]rune(f["description"])) <= 255 && !strings.ContainsAny(f["description"], "\r\n"),
		"Description should be a string between 1 and 255 characters.")
	return problems
}

func remove(w *world.World, kind world.RecordKind, id string) tap.Reply {
	r := w.Record(kind, id)
	if r == nil {
		return failed(object{"result": "not found"})
	}
	w.Records = slices.DeleteFunc(w.Records, func(other *world.Record) bool { return other == r || other.Parent == id })
	return tap.JSON(http.StatusOK, object{"result": "deleted"})
}
