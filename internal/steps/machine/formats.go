package machine

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"snowiz/internal/proxmox"
)

var newDisk = regexp.MustCompile(`^([^:,]+):\d+(,|$)`)

// withFormats asks for qcow2 for each new disk on a storage of files. Proxmox would make it raw, and a raw file takes no snapshot.
func (m *VM) withFormats(ctx context.Context, node string, settings proxmox.Config) (proxmox.Config, error) {
	settings = maps.Clone(settings)
	for key, value := range settings {
		disk := newDisk.FindStringSubmatch(value)
		if disk == nil || key == "description" {
			continue
		}
		storages, err := m.storages.Get(func() ([]proxmox.Storage, error) { return m.cluster.Proxmox().Storages(ctx, node) })
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(storages, func(s proxmox.Storage) bool { return s.Name == disk[1] && s.KeepsFiles() }) {
			settings[key] += ",format=qcow2"
		}
	}
	return settings, nil
}
