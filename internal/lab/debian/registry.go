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

// TrustedRegistries returns a digest of containerd's settings for each registry on a guest of the lab in dir.
func TrustedRegistries(dir string, image *world.Image) (map[string]string, error) {
	d, err := diskFile(dir, image).Read()
	if err != nil {
		return nil, err
	}
	return d.Registries, nil
}
