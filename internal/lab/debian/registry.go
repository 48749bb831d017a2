package debian

import (
	"encoding/base64"
	"strings"

	"snowiz/internal/lab/world"
)

// readRegistryTrust lists each registry that containerd was told of, with a digest of its files.
func (g *guest) readRegistryTrust() {
	for host, digest := range g.Registries {
		g.printLine("%s %s", host, digest)
	}
}

// writeRegistryTrust takes the CA and hosts.toml in base64, a line each.
func (g *guest) writeRegistryTrust() error {
	var files string
	for line := range strings.Lines(string(g.call.Stdin)) {
		content, err := base64.StdEncoding.DecodeString(line)
		if err != nil {
			return err
		}
		files = string(content) + files
	}
	g.Registries = map[string]string{}
	for _, host := range g.call.Args[1:] {
		g.Registries[host] = world.Hash(files)
	}
	return nil
}
