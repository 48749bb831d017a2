package opnsense

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

func read(w *world.World, c call) tap.Reply {
	o := w.OPNsense
	var body any
	switch c.action {
	case "settings/searchhostoverride":
		body = search(w, c, world.Override)
	case "settings/searchhostalias":
		body = search(w, c, world.Alias)
	case "settings/searchforward":
		body = search(w, c, world.Forward)
	case "settings/gethostoverride":
		body = get(w, c.uuid, world.Override)
	case "settings/getforward":
		body = get(w, c.uuid, world.Forward)
	case "settings/get":
		body = object{"unbound": object{"general": object{"enabled": flag(!o.Disabled), "port": "53", "txtsupport": flag(o.TXTComments)}}}
	case "service/status":
		body = object{"status": status(o)}
	case "diagnostics/listlocalzones", "diagnostics/listlocaldata":
		body = diagnostics(o.Unbound, c.action == "diagnostics/listlocalzones")
	default:
		return notFound()
	}
	return tap.JSON(http.StatusOK, body)
}

func status(o world.OPNsense) string {
	switch {
	case o.Unbound.Up():
		return "running"
	case o.Disabled:
		return "disabled"
	}
	return "stopped"
}

func diagnostics(u world.Unbound, zones bool) object {
	if !u.Up() {
		return object{"status": "failed"}
	}
	var data []object
	if zones {
		data = []object{{"zone": "localhost.", "type": "redirect"}, {"zone": world.Domain + ".", "type": "transparent"}}
		for _, zone := range u.Redirects {
			data = append(data, object{"zone": zone + ".", "type": "redirect"})
		}
		return object{"status": "ok", "data": data}
	}
	for _, rr := range u.Data {
		data = append(data, object{"name": rr.Name + ".", "ttl": strconv.Itoa(rr.TTL), "type": "IN", "rrtype": rr.Type, "value": rr.Value})
	}
	return object{"status": "ok", "data": data}
}

func search(w *world.World, c call, kind world.RecordKind) object {
	phrase, _ := c.body["searchPhrase"].(string)
	rows := []object{}
	for _, r := range w.Records {
		if r.Kind != kind {
			continue
		}
		for _, value := range fields(w.OPNsense, r) {
			if strings.Contains(strings.ToLower(value), strings.ToLower(phrase)) {
				rows = append(rows, row(w, r))
				break
			}
		}
	}
	total := len(rows)
	current, _ := strconv.Atoi(fmt.Sprint(c.body["current"]))
	current = max(current, 1)
	if size, _ := strconv.Atoi(fmt.Sprint(c.body["rowCount"])); size > 0 {
		rows = rows[min((current-1)*size, total):min(current*size, total)]
	}
	return object{"rows": rows, "rowCount": len(rows), "total": total, "current": current}
}

// row returns a record as this version's search prints it.
func row(w *world.World, r *world.Record) object {
	version := world.Version(w.OPNsense.Version)
	out := object{"uuid": r.ID}
	for key, value := range fields(w.OPNsense, r) {
		out[key] = value
	}
	if parent := w.Record(world.Override, r.Parent); parent != nil {
		display(out, version, "host", parent.Name())
	}
	if r.Kind != world.Override {
		return out
	}
	display(out, version, "rr", typeLabel(r.Type))
	if version.AtLeast(26, 1, 6) {
		children := []object{}
		for _, alias := range w.Records {
			if alias.Kind == world.Alias && alias.Parent == r.ID {
				child := row(w, alias)
				child["isAlias"], child["rr"], child["server"] = true, r.Type, r.Value
				children = append(children, child)
			}
		}
		out["isAlias"], out["_children"] = false, children
	}
	return out
}

// display adds a field's display text, which before 25.7 took the value's place.
func display(row object, version world.Version, key, text string) {
	if version.AtLeast(25, 7) {
		key = "%" + key
	}
	row[key] = text
}

func get(w *world.World, uuid string, kind world.RecordKind) any {
	r := newRecord(kind, "")
	if uuid != "" {
		if r = w.Record(kind, uuid); r == nil {
			return []string{}
		}
	}
	out := object{}
	for key, value := range fields(w.OPNsense, r) {
		out[key] = value
	}
	if kind == world.Override {
		options := object{}
		for _, option := range recordTypes(w.OPNsense) {
			options[option] = object{"value": typeLabel(option), "selected": slices.Index([]bool{false, true}, option == r.Type)}
		}
		out["rr"] = options
	}
	return object{bodyKey(kind): out}
}

func typeLabel(kind string) string {
	labels := map[string]string{"A": "IPv4 address", "AAAA": "IPv6 address", "MX": "Mail server", "TXT": "Text"}
	return kind + " (" + labels[kind] + ")"
}
