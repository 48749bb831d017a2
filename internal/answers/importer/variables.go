package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

// variable is a value under a name. A key within a mapping is named after it, as in cluster_name for cluster.name.
type variable struct {
	field
	spellings []string // the whole name comes first
	strength  int      // the stronger of two variables wins
}

func (v variable) name() string { return v.spellings[0] }

// variables are in the order in which they were read.
type variables []variable

// flatten returns the keys of a mapping as variables, and likewise those of the mappings in it.
// It leaves an NMState whole, since its keys would pass for the host's own.
func flatten(prefix string, mapping field, strength int) (all variables) {
	for key, f := range mapping.members() {
		all = append(all, variablesOf(prefix+normalName(key), f, strength)...)
	}
	return all
}

func variablesOf(name string, f field, strength int) variables {
	if f.node == nil {
		return nil
	}
	all := variables{{f, spellings(name), strength}}
	if !f.hasAny("interfaces") {
		all = append(all, flatten(name+"_", f, strength)...)
	}
	return all
}

// matching returns the variables that have one of the names and are not empty, the one that wins first.
func (v variables) matching(names string) (found variables) {
	wanted := strings.Fields(names)
	rank := func(candidate variable) int {
		return slices.IndexFunc(wanted, func(name string) bool {
			whole, exact := strings.CutPrefix(name, "=")
			return exact && candidate.name() == whole || slices.Contains(candidate.spellings, name)
		})
	}
	for _, candidate := range slices.Backward(v) {
		// An empty value hides a weaker one of the same name, as it does in Ansible.
		hidden := func(other variable) bool {
			return other.strength > candidate.strength && other.isEmpty() && other.name() == candidate.name()
		}
		if rank(candidate) >= 0 && !candidate.isEmpty() && !slices.ContainsFunc(v, hidden) {
			found = append(found, candidate)
		}
	}
	slices.SortStableFunc(found, func(a, b variable) int { return cmp.Or(b.strength-a.strength, rank(a)-rank(b)) })
	return found
}

// named returns the strongest variable with a name.
func (v variables) named(name string) field {
	if found := v.matching(name); len(found) > 0 {
		return found[0].field
	}
	return field{}
}

// secrets returns every place that gives a secret, also with vault_ before its name, as Ansible's guide advises.
func (v variables) secrets(names string) (places []field) {
	for _, candidate := range v {
		if slices.ContainsFunc(spellings(strings.TrimPrefix(candidate.name(), "vault_")), func(name string) bool { return slices.Contains(strings.Fields(names), name) }) {
			places = append(places, candidate.field)
		}
	}
	return places
}

// choose returns the value that wins among the variables with these names, and reports those that say otherwise.
func (im *importer) choose(v variables, names string) field {
	return im.winner(slices.DeleteFunc(v.matching(names), variable.isMapping)).field
}

func (im *importer) winner(candidates variables) variable {
	if len(candidates) == 0 {
		return variable{}
	}
	// A value that only Ansible can know gives way to another name, but not to a weaker value of its own name.
	best := candidates[0]
	for _, c := range candidates {
		if unusable(best.node) != "" && unusable(c.node) == "" && c.name() != candidates[0].name() && c.strength == best.strength {
			best = c
		}
	}
	for _, c := range candidates {
		switch {
		case c.node == best.node || unusable(c.node) != "":
		case sameValue(c.node, best.node):
			im.used[c.node] = true
		default:
			im.drop(c.field, best.nameFrom(c.field)+" sets it again, and wins")
		}
	}
	return best
}

func sameValue(a, b *yaml.Node) bool { return string(yamldoc.JSON(a)) == string(yamldoc.JSON(b)) }

// size reads an amount of memory or disk, whose unit may be the end of the variable's name.
func (im *importer) size(v variables, names string) value {
	best := im.winner(slices.DeleteFunc(v.matching(names), variable.isMapping))
	size := im.value(best.field)
	if _, err := strconv.Atoi(size.text); err == nil {
		name := best.name()
		size.text += map[string]string{"mb": "MiB", "mib": "MiB", "gb": "GiB", "gib": "GiB"}[name[strings.LastIndex(name, "_")+1:]]
	}
	return size
}
