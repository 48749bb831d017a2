package openshift

import (
	"encoding/pem"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The root file system that a build leaves for the user to host, if Config.BootArtifactsURL is set.
const (
	RootFSName = "agent.x86_64-rootfs.img"
	RootFSFile = "boot-artifacts/" + RootFSName
)

// manifestFiles returns the extra manifests by their path in the installer's
// folder. The node's agent exits on a name with a space or a leading dot, so
// such a file gets the nearest name that is free.
func manifestFiles(manifests map[string][]byte) map[string][]byte {
	const folder = "openshift/"
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		extension := path.Ext(name)
		stem := strings.TrimLeft(strings.Join(strings.Fields(strings.TrimSuffix(name, extension)), "-"), ".")
		if stem == "" {
			stem = "manifest"
		}
		taken := func(candidate string) bool {
			_, given := manifests[candidate]
			_, used := files[folder+candidate]
			return used || given && candidate != name
		}
		safe := stem + extension
		for n := 2; taken(safe); n++ {
			safe = stem + "-" + strconv.Itoa(n) + extension
		}
		files[folder+safe] = manifests[name]
	}
	return files
}

// onlyPEM leaves out the text around certificates. The installer refuses any after the last one.
func onlyPEM(bundle []byte) string {
	var blocks strings.Builder
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		blocks.Write(pem.EncodeToMemory(block))
	}
	return blocks.String()
}
