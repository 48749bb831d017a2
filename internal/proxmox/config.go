package proxmox

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Config is a VM's settings, by Proxmox's names.
type Config map[string]string

// Property returns one field of a setting such as "local:vm-1-disk-0,size=8G".
// The field with no name has the name "".
func Property(setting, name string) string {
	for field := range strings.SplitSeq(setting, ",") {
		key, value, named := strings.Cut(field, "=")
		if !named {
			key, value = "", key
		}
		if key == name {
			return value
		}
	}
	return ""
}

// UUID returns the SMBIOS UUID, which a clone does not inherit.
func (c Config) UUID() string { return strings.ToLower(Property(c["smbios1"], "uuid")) }

// Creating reports whether the VM is still being made or restored, and shows only its lock.
func (c Config) Creating() bool { return c["lock"] == "create" }

// WithProperty returns a setting with one named field replaced, or removed if the value is empty.
func WithProperty(setting, name, value string) string {
	fields := slices.DeleteFunc(strings.Split(setting, ","), func(field string) bool { return field == "" || strings.HasPrefix(field, name+"=") })
	if value != "" {
		fields = append(fields, name+"="+value)
	}
	return strings.Join(fields, ",")
}

// WithMAC returns a network card's setting with another address.
func WithMAC(card, mac string) string { return macAddress.ReplaceAllLiteralString(card, mac) }

// BootOrder returns the keys of the devices to boot from. It is empty for the legacy form, such as "cdn".
func (c Config) BootOrder() []string {
	return strings.FieldsFunc(Property(c["boot"], "order"), func(r rune) bool { return r == ';' })
}

// CPUType returns the processor model that the guest sees.
func (c Config) CPUType() string {
	for _, name := range []string{"", "cputype"} {
		if model := Property(c["cpu"], name); model != "" {
			return model
		}
	}
	return "kvm64"
}

// Cores returns the number of virtual processors.
func (c Config) Cores() int {
	return int(max(Text(c["cores"]).Int(), 1) * max(Text(c["sockets"]).Int(), 1))
}

// Memory returns the memory in bytes.
func (c Config) Memory() int64 {
	return max(Text(Property(c["memory"], "")).Int(), Text(Property(c["memory"], "current")).Int(), 512) << 20
}

var macAddress = regexp.MustCompile(`(?i)([0-9a-f]{2}:){5}[0-9a-f]{2}`)

// MAC returns the first network card's address in lower case, or "".
func (c Config) MAC() string { return strings.ToLower(macAddress.FindString(c["net0"])) }

// HasMAC reports whether any network device has this address.
func (c Config) HasMAC(mac string) bool {
	for key, value := range c {
		if strings.HasPrefix(key, "net") && strings.EqualFold(macAddress.FindString(value), mac) {
			return true
		}
	}
	return false
}

// Has reports whether a setting means the same as want. Proxmox reorders and
// reformats what it is sent, so the text may differ.
func (c Config) Has(key, want string) bool {
	switch key {
	case "net0":
		return c.MAC() == (Config{key: want}).MAC() &&
			Property(c[key], "bridge") == Property(want, "bridge") && Property(c[key], "tag") == Property(want, "tag")
	case "cpu":
		return c.CPUType() == (Config{key: want}).CPUType()
	case "memory":
		return c.Memory() == (Config{key: want}).Memory()
	}
	return strings.TrimSpace(c[key]) == strings.TrimSpace(want) || c[key] == "" && want == "0"
}

// Drive is a disk, a CD drive or a detached disk of a VM.
type Drive struct {
	Key    string // such as scsi0
	Volume string
	Serial string
	Size   int64
}

// Storage returns the name of the storage that holds the drive.
func (d Drive) Storage() string {
	storage, _, _ := strings.Cut(d.Volume, ":")
	return storage
}

// Drive returns the drive under a key; its Volume is empty if there is none.
func (c Config) Drive(key string) Drive {
	d := Drive{Key: key, Volume: Property(c[key], ""), Serial: Property(c[key], "serial"), Size: parseSize(Property(c[key], "size"))}
	if d.Volume == "" {
		d.Volume = Property(c[key], "file")
	}
	return d
}

var (
	busKey    = regexp.MustCompile(`^(ide|sata|scsi|virtio)\d+$`)
	unusedKey = regexp.MustCompile(`^unused\d+$`)
	deviceKey = regexp.MustCompile(`^(hostpci|usb)\d+$`)
)

func (c Config) drives(keep func(key string) bool) []Drive {
	var drives []Drive
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if keep(key) {
			drives = append(drives, c.Drive(key))
		}
	}
	return drives
}

// Disks returns the disks that the guest sees.
func (c Config) Disks() []Drive {
	return c.drives(func(key string) bool { return busKey.MatchString(key) && Property(c[key], "media") != "cdrom" })
}

// CDs returns the CD drives, without cloud-init's.
func (c Config) CDs() []Drive {
	return c.drives(func(key string) bool {
		return busKey.MatchString(key) && Property(c[key], "media") == "cdrom" && !strings.Contains(c[key], "cloudinit")
	})
}

// Detached returns the disks that the VM owns and does not use.
func (c Config) Detached() []Drive { return c.drives(unusedKey.MatchString) }

// PassedThrough returns the keys of the host's devices that the VM is given.
func (c Config) PassedThrough() []string {
	var keys []string
	for _, d := range c.drives(func(key string) bool { return deviceKey.MatchString(key) && !strings.Contains(c[key], "spice") }) {
		keys = append(keys, d.Key)
	}
	for _, d := range c.Disks() {
		if strings.HasPrefix(d.Volume, "/") {
			keys = append(keys, d.Key)
		}
	}
	return keys
}

func parseSize(text string) int64 {
	shift := 0
	if i := strings.IndexAny(text, "KMGT"); i >= 0 {
		shift, text = 10*(strings.IndexByte("KMGT", text[i])+1), text[:i]
	}
	n, _ := strconv.ParseFloat(text, 64)
	return int64(n * float64(int64(1)<<shift))
}
