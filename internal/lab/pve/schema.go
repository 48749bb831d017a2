package pve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	missing    = "property is missing and it is not optional"
	notDefined = "property is not defined in schema and the schema does not allow additional properties"
)

// schema is Proxmox's published API description, by path and then method.
type schema map[string]map[string]struct {
	Parameters struct{ Properties properties }
	PVE8       struct {
		MissingParameters []string
		Enums             map[string][]string
	}
}

type properties map[string]property

type property struct {
	Type, Pattern, Requires string
	Optional, MaxLength     int
	Minimum, Maximum        json.Number
	Enum                    []string
	Format                  format
	// Within a property string:
	Alias, KeyAlias string
	DefaultKey      int `json:"default_key"`
}

// format is the name of a check, or the schema of a property string.
type format struct {
	name   string
	inline properties
}

func (f *format) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.name) == nil {
		return nil
	}
	return json.Unmarshal(data, &f.inline)
}

func loadSchema(dir string) (s schema, err error) {
	if dir == "" {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(dir, "proxmox-api-schema.json"))
	if err != nil {
		return nil, err
	}
	return s, json.Unmarshal(data, &s)
}

// verify checks a request against the published schema, if there is one, and the simulator's own.
func (c *call) verify(r route, path string) error {
	published, err := c.published()
	if err != nil {
		return err
	}
	problems := parseParams(r.params, r.path).check(c.params)
	if published != nil && r.path != storageIndex {
		method, found := published[r.path][r.method]
		if !found {
			return notImplemented(r.method, path)
		}
		for key, problem := range method.Parameters.Properties.check(c.params) {
			problems[key] = problem
		}
		for key, value := range c.params {
			if c.w.Proxmox.Major() > 8 {
				break
			}
			if slices.Contains(method.PVE8.MissingParameters, key) {
				problems[key] = notDefined
			} else if problem := (property{Enum: method.PVE8.Enums[key]}).check(value); problem != "" {
				problems[key] = problem
			}
		}
	}
	if len(problems) > 0 {
		return invalidFields(problems)
	}
	return nil
}

// find returns a key's property; net0 is described by "net[n]".
func (ps properties) find(key string) (property, bool) {
	if p, found := ps[key]; found {
		return p, true
	}
	limits := map[string]int{"net": 32, "ipconfig": 32, "scsi": 31, "ide": 4, "sata": 6, "serial": 4, "virtio": 16}
	prefix := strings.TrimRight(key, "0123456789")
	n, err := strconv.Atoi(key[len(prefix):])
	p, found := ps[prefix+"[n]"]
	return p, found && err == nil && n < cmp.Or(limits[prefix], 256)
}

func (ps properties) check(values map[string]string) map[string]string {
	problems := map[string]string{}
	for key, p := range ps {
		if _, given := values[key]; !given && p.Optional == 0 && p.Alias == "" {
			problems[key] = missing
		}
	}
	for key, value := range values {
		p, found := ps.find(key)
		if _, given := values[p.Requires]; !found {
			problems[key] = notDefined
		} else if p.Requires != "" && !given {
			problems[p.Requires] = fmt.Sprintf("missing property - '%s' requires this property", key)
		} else if problem := p.check(value); problem != "" {
			problems[key] = problem
		}
	}
	return problems
}

func (p property) check(value string) (problem string) {
	n, numberErr := strconv.ParseFloat(value, 64)
	_, integerErr := strconv.ParseInt(value, 10, 64)
	low, lowErr := p.Minimum.Float64()
	high, highErr := p.Maximum.Float64()
	switch {
	case p.Type == "integer" && integerErr != nil, p.Type == "number" && numberErr != nil,
		p.Type == "boolean" && value != "0" && value != "1":
		return fmt.Sprintf("type check ('%s') failed - got '%s'", p.Type, value)
	case lowErr == nil && n < low:
		return "value must have a minimum value of " + p.Minimum.String()
	case highErr == nil && n > high:
		return "value must have a maximum value of " + p.Maximum.String()
	case p.MaxLength > 0 && len([]rune(value)) > p.MaxLength:
		return fmt.Sprintf("value may only be %d characters long", p.MaxLength)
	case p.Enum != nil && !slices.Contains(p.Enum, value):
		return fmt.Sprintf("value '%s' does not have a value in the enumeration '%s'", value, strings.Join(p.Enum, ", "))
	case p.Pattern != "" && !matches(p.Pattern, value):
		return "value does not match the regex pattern"
	}
	if problem := p.Format.check(value); problem != "" {
		return "invalid format - " + problem
	}
	return ""
}

// matches applies a Perl pattern to the whole value. One that Go cannot compile passes.
func matches(pattern, value string) bool {
	re, err := regexp.Compile("^(?:" + strings.NewReplacer("(?^:", "(?:", "(?^i:", "(?i:").Replace(pattern) + ")$")
	return err != nil || re.MatchString(value)
}
